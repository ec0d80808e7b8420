"""One of the study's questionnaires, an item at a time."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

from pydantic import Field

from rlwm.errors import InputError
from rlwm.plan import Plan
from rlwm_lab.domain.progress import Position, Progress
from rlwm_lab.domain.questionnaires import Item, Questionnaire
from rlwm_lab.domain.records import Measured, Refused, Word
from rlwm_lab.domain.steps.base import READING_MS, Player, Step, Taken, TrialTable
from rlwm_lab.domain.views import page

ITEM_MS = 6000  # a guess
_STORED = {"questionnaire", "trial", "answer", "rt_ms", "seq", "client_time_ms"}


class ItemRecord(Measured):
    """`trial` is the item's place in the questionnaire, and `answer` is empty if it was skipped."""

    kind: Literal["item"]
    questionnaire: Word
    answer: float | None


class Marked(NamedTuple):
    """An answer that staff must hear of, in the words that the participant read."""

    questionnaire: str
    item: str
    question: str
    answer: str


class Survey(Step):
    kind: Literal["questionnaire"] = "questionnaire"
    questionnaire: str = Field(
        default="",
        title="Questionnaire",
        description="One that comes a second time in a visit has its scores under NAME_2.",
    )
    # Filled in by `among`.
    label: str = ""
    content: Questionnaire | None = None

    name = description = "Questionnaire"
    may_repeat = True
    is_timed = False
    reading_s = 15
    record = ItemRecord
    table = TrialTable("item_answers", "items", ("questionnaire", "trial", "item", "answer"))

    @classmethod
    def choices(cls, questionnaires: Sequence[Questionnaire]) -> dict[str, list[str]]:
        return {"questionnaire": [questionnaire.name for questionnaire in questionnaires]}

    def among(self, earlier: Sequence[Step], questionnaires: Sequence[Questionnaire]) -> Self:
        name = self.questionnaire
        content = next(
            (questionnaire for questionnaire in questionnaires if questionnaire.name == name), None
        )
        if content is None:
            raise InputError(
                f'A step asks the questionnaire "{name:.40}", which the study would not have. '
                "Remove that step, or choose another questionnaire for it."
            )
        times = sum(isinstance(step, Survey) and step.questionnaire == name for step in earlier)
        label = f"{name}_{times + 1}" if times else name
        return self.model_copy(update={"label": label, "content": content})

    @property
    def items(self) -> tuple[Item, ...]:
        return self.content.items if self.content else ()

    def columns(self) -> list[tuple[str, str]]:
        meanings = self.content.meanings() if self.content else {}
        return [(f"{self.label}_{name}", meaning) for name, meaning in meanings.items()]

    def trials(self, plan: Plan, position: Position) -> tuple[int, int]:
        return position.items.get(self.label, 0), len(self.items)

    def trial_ms(self, plan: Plan, rt_ms: float) -> float:
        return ITEM_MS

    def place(self, plan: Plan, position: Position) -> str:
        return self.label

    def take(self, record: Measured, plan: Plan, progress: Progress) -> Taken:
        done, total = self.trials(plan, progress.position)
        if not isinstance(record, ItemRecord) or not self.content or done == total:
            return super().take(record, plan, progress)
        if (record.questionnaire, record.trial) != (self.label, done + 1):
            raise Refused(f"the next is item {done + 1} of {self.label}")
        item = self.items[done]
        if not self.content.accepts(item, record.answer):
            raise Refused(f"the item {item.name} of {self.label} does not allow that answer")
        progress.position.items[self.label] = done + 1
        return Taken(record.model_dump(include=_STORED) | {"item": item.name}, missed=None)

    def marked(self, record: ItemRecord) -> Marked | None:
        """Wherever the session stands: the record need not be the next, or count at all."""
        is_ours = record.questionnaire == self.label and 1 <= record.trial <= len(self.items)
        if not (self.content and is_ours):
            return None
        item = self.items[record.trial - 1]
        for option in self.content.scale:
            if option.value == record.answer and option.value in item.alerts:
                answer = f"{option.label} ({option.value})" if option.label else str(option.value)
                return Marked(self.label, item.name, item.text, answer)
        return None

    async def play(self, bot: Player) -> None:
        """A bot's answers all follow one trait. It passes checks, and raises no alert."""
        assert self.content
        content, trait = self.content, bot.rng.uniform(0.15, 0.85)
        await bot.show(page(self.kind, label=self.label), READING_MS)
        while (done := self.trials(bot.plan, bot.position)[0]) < len(self.items):
            await bot.before_trial()
            item = self.items[done]
            low, high = content.bounds(item)
            share = min(max(bot.rng.gauss(trait, 0.15), 0), 1)
            answer = min(low + (high - low) * (1 - share if item.reversed else share), high)
            if not item.is_number:
                by = {
                    o.value: (o.value in item.alerts, abs(o.value - answer)) for o in content.scale
                }
                answer = min(by, key=by.__getitem__)
            await bot.show(page("item", label=self.label, values={"number": done + 1}), ITEM_MS)
            answer = answer if item.expected is None else item.expected
            bot.add("item", questionnaire=self.label, trial=done + 1, answer=answer, rt_ms=ITEM_MS)
            bot.position.items[self.label] = done + 1
