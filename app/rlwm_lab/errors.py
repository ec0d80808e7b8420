"""Why a rule refuses, where that is not bad input. Each message is for whoever asked."""


class NotFound(Exception):
    def __init__(self, message: str = "There is no such page.") -> None:
        super().__init__(message)


class Forbidden(Exception):
    pass


class NotReady(Exception):
    def __init__(self, wait: str = "Try again in a moment.") -> None:
        self.wait = wait

    def __str__(self) -> str:
        return f"The results are being computed. {self.wait}"


class RunFailed(Exception):
    """Waiting would not help. Its argument is the error of the job."""

    def __str__(self) -> str:
        return (
            f"The analysis of the present data has failed: {self.args[0]} A PI can retry it on the "
            "results page, which also offers the last run. The trials can be downloaded as ever."
        )
