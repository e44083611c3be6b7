"""Keeps the choices that apply to one visitor, and decides which of their reads may be kept."""

from collections.abc import Collection, Sequence
from datetime import datetime

import msgspec

from tagwell_streams.choices import Choice, Choices, latest_choices, resolve_consent
from tagwell_streams.events import Purpose
from tagwell_streams.messages import Read

MAX_CORRECTABLE_RECORDS = 20


class DeviceConsent(msgspec.Struct, omit_defaults=True):
    """The choices that were made on a visitor's device, and those of the person whose it is."""

    own: Choices = ()
    person: Choices = ()
    contested: bool = False
    """Whether the people stage has seen both an opt-in and a refusal of one purpose."""
    opted_in: datetime | None = None
    """The first opt-in to analytics after the latest refusal. Only the latest stays a choice."""
    record_refusals: dict[str, Choices] = {}
    """The refusals in the device's registrations, which a correction may still replace."""

    @property
    def choices(self) -> Choices:
        return sum(self.record_refusals.values(), self.own + self.person)

    def allows_analytics(self, require_opt_in: Collection[Purpose]) -> bool:
        choices = self.choices
        if not choices:
            return "analytics" not in require_opt_in
        return resolve_consent(choices).allows("analytics", require_opt_in)

    def add(self, own: Choices) -> None:
        """Merge in choices that were made on the device."""
        self._note_opt_ins([choice.at for choice in own if _is_opt_in(choice)], own)
        self.own = latest_choices(self.own, own)

    def replace_refusals(self, registration: str, standing: Choices) -> None:
        """Store the refusals that now stand in a registration. The oldest ones become final."""
        merged = self.record_refusals | {registration: standing}
        self.record_refusals = {key: choices for key, choices in merged.items() if choices}
        for key in list(self.record_refusals)[:-MAX_CORRECTABLE_RECORDS]:
            self.add(self.record_refusals.pop(key))

    def sort_reads(
        self, reads: Sequence[Read], require_opt_in: Collection[Purpose]
    ) -> tuple[list[Read], list[Read], list[Read]]:
        """Split reads into the allowed, the undecided and the refused.

        A refusal takes every earlier read. A later one is undecided until an opt-in precedes it.
        """
        refused_at = self._refused_at(())
        if refused_at is None and "analytics" not in require_opt_in:
            return list(reads), [], []
        self._note_opt_ins([read.at for read in reads if read.opted_in], ())
        allowed_from = self.opted_in if self.allows_analytics(require_opt_in) else None
        allowed = []
        undecided = []
        refused = []
        for read in reads:
            if refused_at and read.at <= refused_at:
                refused.append(read)
            elif allowed_from and read.at >= allowed_from:
                allowed.append(read)
            else:
                undecided.append(read)
        return allowed, undecided, refused

    def _note_opt_ins(self, times: Sequence[datetime], new_choices: Choices) -> None:
        refused_at = self._refused_at(new_choices)
        stored = [choice.at for choice in (*self.own, *self.person) if _is_opt_in(choice)]
        known = [*times, *stored, *filter(None, [self.opted_in])]
        valid = [time for time in known if refused_at is None or time > refused_at]
        self.opted_in = min(valid, default=None)

    def _refused_at(self, new_choices: Choices) -> datetime | None:
        choices = (*self.choices, *new_choices)
        times = [x.at for x in choices if x.purpose == "analytics" and not x.allowed]
        return max(times, default=None)


def _is_opt_in(choice: Choice) -> bool:
    return choice.purpose == "analytics" and choice.allowed
