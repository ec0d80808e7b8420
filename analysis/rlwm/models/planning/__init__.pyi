from .question import Question as Question
from .study import StudyPlan as StudyPlan
from .study import plan_study as plan_study
