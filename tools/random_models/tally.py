"""Counts the outcomes of a run."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .trial import Verdict

# With a greater share of refusals, too little has been checked.
MOST_REFUSED = {"ordinary": 0.05, "forcing": 0.5}
# A case that is too coarse is always tried again.
FINAL = [verdict for verdict in Verdict if verdict is not Verdict.COARSE]


@dataclass(frozen=True)
class Outcome:
    seed: int
    kind: str
    as_cpp: bool
    is_forced: bool
    verdict: Verdict
    message: str

    @property
    def flags(self) -> str:
        return "forcing" if self.is_forced else "ordinary"

    @property
    def is_fault(self) -> bool:
        return self.verdict not in (Verdict.PASSED, Verdict.REFUSED, Verdict.COARSE)


def table(outcomes: Sequence[Outcome]) -> list[str]:
    groups: dict[str, Sequence[Outcome]] = {
        kind: [outcome for outcome in outcomes if outcome.kind == kind]
        for kind in sorted({outcome.kind for outcome in outcomes})
    }
    groups["as C++"] = [outcome for outcome in outcomes if outcome.as_cpp]
    groups["interpreted"] = [outcome for outcome in outcomes if not outcome.as_cpp]
    groups["all"] = outcomes
    lines = [" " * 12 + "".join(f"{verdict.value:>9}" for verdict in FINAL) + "  passed as C++"]
    for name, group in groups.items():
        counts = Counter(outcome.verdict for outcome in group)
        as_cpp = sum(outcome.as_cpp and outcome.verdict is Verdict.PASSED for outcome in group)
        lines.append(f"{name:12}" + "".join(f"{counts[verdict]:9}" for verdict in FINAL) + f"{as_cpp:15}")
    return lines


def refusals(outcomes: Sequence[Outcome]) -> list[str]:
    """A line for each message, without its names and numbers."""
    seeds = defaultdict(list)
    for outcome in outcomes:
        if outcome.verdict in (Verdict.REFUSED, Verdict.COARSE):
            message = re.sub(r"\b\d+(\.\d+)?", "N", re.sub(r"'[^' ]*'(, '[^' ]*')*", "'_'", outcome.message))
            seeds[outcome.flags, message].append(str(outcome.seed))
    return [
        f"{len(group):5} refused under {flags} flags: {message} (seeds {' '.join(group[:5])})"
        for (flags, message), group in sorted(seeds.items(), key=lambda item: -len(item[1]))
    ]


def complaints(outcomes: Sequence[Outcome]) -> list[str]:
    """Why the run fails, if it does."""
    faults = [str(outcome.seed) for outcome in outcomes if outcome.is_fault]
    lines = [f"FAILED: seeds {' '.join(faults)}"] if faults else []
    for flags, share in MOST_REFUSED.items():
        verdicts = [outcome.verdict for outcome in outcomes if outcome.flags == flags]
        if (refused := verdicts.count(Verdict.REFUSED)) > share * len(verdicts):
            lines.append(f"FAILED: {refused} of {len(verdicts)} were refused under {flags} flags")
    return lines
