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
