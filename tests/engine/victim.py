"""A process to kill: it starts or resumes the toy run, and publishes as often as it can.

python -m tests.engine.victim DB DRAWS [LARGEST_FILE_BYTES]
"""

import resource
import sys
from pathlib import Path

import evstore
from evstore.store.publishing import pace
from tests.toys import Bits

if __name__ == "__main__":
    db, draws = Path(sys.argv[1]), int(sys.argv[2])
    pace._LEAST_INTERVAL_S, pace._INTERVAL_PER_PUBLISH, pace._IDLE_BYTES_PER_S = 0.05, 1, 10**12
    for largest in map(int, sys.argv[3:]):
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))
    problem = Bits(pause_s=0.0005)
    try:
        if db.exists():
            evstore.resume(db, problem, run="after", draws=draws, workers=2)
        else:
            evstore.run(problem, db, draws=draws, random_seed=7, workers=2, rules="after")
    except evstore.EvstoreError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
