"""A process to kill: it starts or resumes the toy run, and publishes as often as it can.

python -m tests.engine.victim DB DRAWS [LARGEST_FILE_BYTES]
"""

import resource
import sys
from pathlib import Path

import evstore
from evstore.store import writer
from tests.toys import Bits

if __name__ == "__main__":
    db, draws = Path(sys.argv[1]), int(sys.argv[2])
    writer._LEAST_INTERVAL_S, writer._INTERVAL_PER_PUBLISH = 0.05, 1
    for largest in map(int, sys.argv[3:]):
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))
    problem = Bits(pause_s=0.0005)
    try:
        if db.exists():
            evstore.resume(db, problem, run="after", draws=draws, workers=2)
        else:
            evstore.run(problem, db, draws=draws, random_seed=7, workers=2)
    except evstore.EvstoreError as error:
        sys.exit(str(error))
