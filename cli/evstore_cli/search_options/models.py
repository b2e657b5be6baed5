"""The options of a search that calls a model or an agent."""

import click

TITLE = "Models"
STARTING = (
    click.Option(
        ["--model", "models"],
        metavar="NAME",
        multiple=True,
        help="A model that proposes edits or draws seeds.",
    ),
    click.Option(["--goal"], metavar="TEXT", help="What to tell the model that you are after."),
)
SEARCHING = (
    click.Option(
        ["--base-url"],
        metavar="[MODEL=]URL",
        multiple=True,
        help="The server of every model, or of one. [default: $OPENAI_BASE_URL, or OpenAI]",
    ),
    click.Option(
        ["--key-env"],
        metavar="[MODEL=]NAME",
        multiple=True,
        help="The environment variable with the key of every model, or of one. [default: OPENAI_API_KEY]",
    ),
    click.Option(
        ["--max-model-calls"],
        metavar="N",
        type=click.IntRange(min=0),
        help="The most calls in the whole run.",
    ),
    click.Option(
        ["--max-cost"],
        metavar="DOLLARS",
        type=click.FloatRange(min=0),
        help="The most that the whole run's calls may cost.",
    ),
)
