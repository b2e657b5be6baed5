"""Language models behind any server that speaks OpenAI's chat API."""

from evstore.models.addresses import own_address
from evstore.models.client import Client
from evstore.models.messages import Fault, Prompt, Reply
from evstore.models.settings import Sampling

__all__ = ["Client", "Fault", "Prompt", "Reply", "Sampling", "own_address"]
