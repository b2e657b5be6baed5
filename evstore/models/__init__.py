"""Language models behind any server that speaks OpenAI's chat API."""

from evstore.models.client import Client, Fault, Prompt, Reply, Sampling, own_address

__all__ = ["Client", "Fault", "Prompt", "Reply", "Sampling", "own_address"]
