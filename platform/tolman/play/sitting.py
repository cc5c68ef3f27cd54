"""A person's sitting at a test: instructions, a check, practice, the worlds and a last screen."""

import traceback
from pathlib import Path
from typing import Any

from tolman.errors import InputError
from tolman.play.design import Design
from tolman.play.screens import Screen, Screens, Visit
from tolman.play.session import Session
from tolman.storage.plays import Check, Play, World, play_text
from tolman_agents.base import ContractError
from tolman_experiments.console import Question
from tolman_experiments.people.displays import Doors
from tolman_experiments.people.facts import paragraph
from tolman_experiments.people.script import fingerprints
from tolman_experiments.runner.handle import checked_action

_INSTRUCTIONS = (
    "You first get to know a world, from recordings or by trying it. A recording's actions were "
    "chosen for you, at times at random. Then you play rounds, in which you should earn as much "
    "reward as you can, in as few steps as you can.",
    "Please take no notes. Your choices and their times are saved as you go, so you can take a "
    "break, or close the page and come back to this address.",
)
_QUESTIONS = (
    Question(
        "Who chose the actions in a recording?",
        "They were chosen for me, at times at random",
        ("An expert, who always acts best", "I did"),
    ),
    Question(
        "What is your aim in a round?",
        "To earn reward in few steps",
        ("To see as much as I can", "To use up all my steps"),
    ),
)


class Sitting(Session):
    """Its state is a function of the responses, so a file is resumed by giving them again."""

    play: Play

    def __init__(self, path: Path, play: Play, design: Design) -> None:
        blank = [world.model_copy(update={"episodes": [], "scores": {}}) for world in play.worlds]
        anew = {"worlds": blank, "checks": [], "responses": [], "finished": False}
        super().__init__(path, play.model_copy(update=anew))
        self.design, self.visit = design, self._visit(design, blank[0])
        display, facts = self.visit.display, [world.facts for world in blank if not world.practice]
        known = paragraph(facts, signs=isinstance(display, Doors))
        self.page, self.instructions = display.page, [*display.instructions, *filter(None, [known])]
        self.screens, self.scene, self.stage = self._screens(), 0, ""
        try:
            self.screen = next(self.screens)
            for response, seconds in play.responses:
                self._respond(response, seconds)
        except ValueError:
            raise self._cannot_resume() from None
        if play_text(self.play) != play_text(play):
            raise self._cannot_resume()
        self.turn = len(play.responses)

    def _screen(self) -> dict[str, Any]:
        screen, left = self.screen, self.visit.left.items() if self.stage else ()
        counts = [f"{n} {name}" if n == 1 else f"{n} {name}s" for name, n in left if n]
        return {
            "scene": self.scene,
            "mode": screen.mode,
            "stage": self.stage + (f" · left in it: {', '.join(counts)}" if counts else ""),
            "title": screen.title,
            "text": screen.text,
            "questions": [{"text": q.text, "options": _options(q)} for q in screen.questions],
            "led": screen.led,
            "rewarded": bool(screen.history and any(screen.history.rewards[-1:])),
            "steps_left": screen.steps_left,
            "view": screen.history and self.visit.display.view(screen.history),
        }

    def _respond(self, action: Any, seconds: float) -> None:
        response = self._checked(action)
        self.play.responses.append((action, seconds))
        try:
            self.screen = self.screens.send((response, seconds))
        except Exception as error:  # Its file is left as it was, one response earlier.
            raise InputError(f"{self.path}: the test failed.\n{traceback.format_exc()}") from error
        self.scene += self.screen.opens

    def _checked(self, action: Any) -> Any:
        screen, space = self.screen, self.visit.display.action_space
        if screen.mode == "end":
            raise ValueError("this sitting is over")
        if (action is None) != (screen.mode in ("read", "watch")):
            raise ValueError(f"this screen takes {'an' if action is None else 'no'} answer")
        if screen.mode == "act":
            try:
                return checked_action(action, space)
            except (ContractError, ArithmeticError, TypeError):
                raise ValueError(f"the action {action!r} is not in {space}") from None
        if screen.mode == "check":
            whole = isinstance(action, list) and len(action) == len(screen.questions)
            if not whole or not all(isinstance(answer, int) for answer in action):
                raise ValueError("each question takes the number of one answer")
        return action

    def _screens(self) -> Screens:
        yield from self._briefing()
        scored = [world for world in self.play.worlds if not world.practice]
        for world in self.play.worlds:
            if world is not self.visit.world:
                self.visit = self._visit(self.design, world)
            if world.practice:
                self.stage = "Practice"
                text = "A short try, to learn the controls. It does not count."
            else:
                self.stage = f"Part {scored.index(world) + 1} of {len(scored)}"
                text = "This part counts. Its world is new: what looks familiar is not the same."
            yield Screen("read", self.stage, [text])
            yield from self.visit.screens()
            if not world.practice:
                world.scores = self.visit.scores(self.design.test, self.play.variant)
        self.play.finished, self.stage = True, ""
        yield Screen("end", "Thank you", ["That was the last round."])

    def _briefing(self) -> Screens:
        display, again = self.visit.display, list[str]()
        questions = [*_QUESTIONS, *display.questions]
        while not any(check.passed for check in self.play.checks):
            yield Screen("read", "Instructions", [*again, *self.instructions, *_INSTRUCTIONS])
            answers, _ = yield Screen("check", "A few questions", questions=questions)
            wrong = [
                question.text
                for question, answer in zip(questions, answers, strict=True)
                if answer != _options(question).index(question.right)
            ]
            self.play.checks.append(Check(answers=answers, passed=not wrong))
            again = [f"Please read them again. Not yet right: {' '.join(wrong)}"]

    def _visit(self, design: Design, world: World) -> Visit:
        visit = Visit(world, *design.script(world))
        if sorted(fingerprints(visit.parts)) != world.fingerprints:
            raise self._cannot_resume()
        return visit


def _options(question: Question) -> list[str]:
    """In an order that does not tell which is right."""
    return sorted([question.right, *question.wrong])
