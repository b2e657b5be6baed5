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
        ["--base-url"], metavar="URL", help="The model's server. [default: $OPENAI_BASE_URL, or OpenAI]"
    ),
    click.Option(
        ["--max-model-calls"],
        metavar="N",
        type=click.IntRange(min=0),
        help="The most calls in the whole run.",
    ),
)
