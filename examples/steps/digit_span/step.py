def scores(records, settings):
    right = [record["length"] for record in records if record["correct"]]
    return {"longest": max(right, default=0), "total": len(right)}


def play(settings, rng):
    """A bot repeats every list up to its span, and none beyond."""
    span = rng.randint(4, 7)
    for length in range(3, min(span + 1, int(settings["longest"])) + 1):
        correct = length <= span
        for attempt in (1, 2):
            shown = "".join(rng.choices("123456789", k=length))
            yield {
                "length": length,
                "shown": shown,
                "typed": shown if correct else shown[1:],
                "correct": correct,
                "n_right": attempt if correct else 0,
            }
