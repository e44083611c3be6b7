"""tagwell pages"""

from typing import Annotated

import typer

from tagwell.cli.options import Csv, Kafka, Limit

app = typer.Typer(help="Related pages, search, and what to cover next.", no_args_is_help=True)
Who = Annotated[
    str,
    typer.Argument(
        metavar="WHO",
        help="A person's id, a visitor's id, a user id, an e-mail address or a registration's id.",
    ),
]
Site = Annotated[str | None, typer.Option(metavar="HOST", help="Only this site.")]
Topic = Annotated[str | None, typer.Option(metavar="LABEL", help="Only this topic or one below.")]


@app.command()
def related(
    url: Annotated[str, typer.Argument(metavar="URL")],
    site: Site = None,
    topic: Topic = None,
    limit: Limit = 10,
    csv: Csv = False,
    kafka: Kafka = None,
) -> None:
    """Print the pages nearest in meaning to a page."""
    from tagwell.audience import pages
    from tagwell.cli.audience_output import open_reader, print_rows

    with open_reader(kafka) as reader:
        print_rows(pages.related(reader, url, site, topic), csv, limit)


@app.command()
def search(
    phrase: Annotated[str | None, typer.Argument(metavar="[PHRASE]")] = None,
    site: Site = None,
    topic: Topic = None,
    limit: Limit = 10,
    csv: Csv = False,
    kafka: Kafka = None,
) -> None:
    """Print the pages nearest in meaning to a phrase, or with only --topic, its newest."""
    from tagwell.audience import pages
    from tagwell.cli.audience_output import open_reader, print_rows

    with open_reader(kafka) as reader:
        print_rows(pages.search(reader, phrase, site, topic), csv, limit)


@app.command("next")
def next_(
    who: Who,
    site: Site = None,
    topic: Topic = None,
    limit: Limit = 10,
    csv: Csv = False,
    kafka: Kafka = None,
) -> None:
    """Print the unread pages nearest to what a person has read of late."""
    from tagwell.audience import pages
    from tagwell.cli.audience_output import open_reader, print_rows

    with open_reader(kafka) as reader:
        print_rows(pages.next_pages(reader, who, site, topic), csv, limit)


@app.command()
def demand(
    rising: Annotated[bool, typer.Option("--rising", help="Order by growth.")] = False,
    site: Site = None,
    limit: Limit = None,
    csv: Csv = False,
    kafka: Kafka = None,
) -> None:
    """Print the topics with the most reads for each page published: what to cover next."""
    from tagwell.audience import pages
    from tagwell.cli.audience_output import open_reader, print_rows

    with open_reader(kafka) as reader:
        print_rows(pages.demand(reader, "growth" if rising else "reads_a_page", site), csv, limit)
