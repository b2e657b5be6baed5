"""The one place that knows what a secret looks like.

A secret is a value of a known key shape, or a value under a secret's name unless it is plainly none.
"""

from evstore.secrets.hiding import HIDDEN, Secrets
from evstore.secrets.names import is_secret, is_secret_name, without_model_keys

__all__ = ["HIDDEN", "Secrets", "is_secret", "is_secret_name", "without_model_keys"]
