"""The one error that is shown to users as it stands."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the next step."""


class Doubt(InputError):
    """Input that could mean two things, between which only the user can choose.

    A page shows the `question` beside its menus. `option` tells how to answer it in a command.
    """

    def __init__(self, question: str, option: str = "") -> None:
        super().__init__(f"{question} {option}".strip())
        self.question = question


class NothingToFit(InputError):
    """Every session is too short for the model, or lacks a value that it needs."""
