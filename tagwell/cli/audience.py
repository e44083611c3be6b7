"""The commands on people: profile, segments, accounts, surges and forget."""

from typing import Annotated

import typer

from tagwell.cli.options import Csv, Kafka, Limit
from tagwell.cli.pages import Who
from tagwell.cli.terminal import emit_json, say
from tagwell.reporting import printable

app = typer.Typer(help="Filters over people: count, export and save them.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME")]
Where = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[CONDITION]...",
        help="Such as seniority=director+ country=DE,AT 'like=card fraud', or a saved segment.",
    ),
]


def profile(who: Who, kafka: Kafka = None) -> None:
    """Print one person's profile."""
    from tagwell.audience import person_queries
    from tagwell.cli.audience_output import open_reader

    with open_reader(kafka) as reader:
        emit_json(person_queries.profile(reader, who))


@app.command()
def count(where: Where = None, kafka: Kafka = None) -> None:
    """Print how many people meet all the conditions and allow marketing."""
    from tagwell.audience import segments
    from tagwell.cli.audience_output import open_reader

    with open_reader(kafka) as reader:
        emit_json(segments.visitors(reader, where or ()).total)


@app.command()
def export(where: Where = None, csv: Csv = False, limit: Limit = None, kafka: Kafka = None) -> None:
    """Print a row for each person who meets all the conditions and allows marketing."""
    from tagwell.audience import segments
    from tagwell.cli.audience_output import open_reader, print_rows

    with open_reader(kafka) as reader:
        print_rows(segments.visitors(reader, where or ()), csv, limit)


@app.command()
def save(name: Name, where: Where = None, kafka: Kafka = None) -> None:
    """Save conditions under a name, in place of any segment of that name."""
    from tagwell.audience import segments
    from tagwell.audience.saved_segments import saved_segments
    from tagwell.cli.audience_output import open_reader

    with open_reader(kafka) as reader:
        old = saved_segments(reader.home).get(name)
        emit_json(segments.save_segment(reader, name, where or ()))
        if old is not None:
            say(printable(f"It replaces: {' '.join(map(str, old))}"))


@app.command("list")
def list_(csv: Csv = False, kafka: Kafka = None) -> None:
    """Print the saved segments, each with its number of people."""
    from tagwell.audience import segments
    from tagwell.cli.audience_output import open_reader, print_rows

    with open_reader(kafka) as reader:
        print_rows(segments.segments(reader), csv)


@app.command()
def delete(name: Name, kafka: Kafka = None) -> None:
    """Delete a saved segment, and print what it was."""
    from tagwell.audience import segments
    from tagwell.cli.audience_output import open_reader

    with open_reader(kafka) as reader:
        emit_json(segments.delete_segment(reader, name))


def accounts(
    where: Where = None, csv: Csv = False, limit: Limit = None, kafka: Kafka = None
) -> None:
    """Print the accounts of the people who meet the conditions, with their interests."""
    from tagwell.audience import segments
    from tagwell.cli.audience_output import open_reader, print_rows

    with open_reader(kafka) as reader:
        print_rows(segments.accounts(reader, where or ()), csv, limit)


def surges(csv: Csv = False, kafka: Kafka = None) -> None:
    """Print the accounts that read much more about a topic in the last 3 weeks than before."""
    from tagwell.audience import surges
    from tagwell.cli.audience_output import open_reader, print_rows

    with open_reader(kafka) as reader:
        print_rows(surges.surges(reader), csv)


def forget(
    people: Annotated[
        list[str],
        typer.Argument(
            metavar="WHO...", help="A visitor's id, a user id, an e-mail address or a person's id."
        ),
    ],
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for the workers.")] = 60,
    kafka: Kafka = None,
) -> None:
    """Remove a person for good: profile, registrations and training examples."""
    import asyncio

    from tagwell.config.home import Home
    from tagwell.services.erase import forget_people

    removed = asyncio.run(forget_people(Home.open(), kafka, people, wait))
    if any(removed):
        say(
            f"Removed profiles: {removed.profiles}, registrations: {removed.registrations}, "
            f"training examples: {removed.examples}, people: {removed.people}."
        )
    else:
        say(
            "Nothing matched: they were erased already, or the name is spelt differently. "
            "Later events of theirs will still be dropped."
        )
