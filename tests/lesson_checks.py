"""The module in which a lesson's solutions and checks are defined."""

import inspect

from course_utils.exercises.checker import find


def module_of(exercise):
    return inspect.getmodule(find(exercise).check)
