"""What a session's exported trials must say, by its stored plan."""

from sqlalchemy import select

from rlwm_lab.tables.sessions import SessionDetails


def plan_of(lab, session):
    with lab.database.read() as db:
        return db.scalar(select(SessionDetails.snapshot).filter_by(session_id=session.id)).plan


def assert_follows_plan(trials, plan):
    """From the plan's lists, and not through the method that the server scores with."""
    assert len(trials)
    for row in trials.astype(object).where(trials.notna(), None).itertuples():
        block = plan.practice if row.phase == "practice" else plan.learning[row.block - 1]
        file = block.pictures[row.stimulus - 1].removeprefix("builtin/")
        assert (row.picture, row.condition) == (f"{block.category}/{file}", block.condition)
        feedback = points = None
        if row.action and row.phase != "test":
            side = int(row.action == block.correct_actions[row.stimulus - 1])
            feedback = block.feedback[row.trial - 1][side] if block.feedback else side
            points = block.points[row.trial - 1][side] if block.points else None
        assert (row.feedback, row.points) == (feedback, points)
