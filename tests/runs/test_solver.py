from solution.engine.contract import Capabilities, Deadline, Generation, Scoring
from solution.runs.family import Answer, Answerer
from solution.runs.solver import Solver
from solution.shop.answering import Asked
from solution.shop.task import SHOP, ShopSettings

SETTINGS = ShopSettings(model="capable", encoder="none", protocol="direct", deadline=1000)
QUESTION = Asked("Describe a mug.", False)


class CutShort:
    capabilities = Capabilities(Scoring.NONE, 4096)

    def generate(self, requests, deadline):
        self.deadline = deadline
        return [Generation(("A mug is",), timed_out=True)]


def test_text_that_the_deadline_cut_is_kept_and_counted_as_late():
    solver = Solver(SHOP.answerer(SETTINGS), CutShort(), SETTINGS)
    [found] = solver.solve_in_order([QUESTION], patient=False)
    assert (found.output, found.status, found.marks) == ("A mug is", "timeout", ("partial",))


def test_a_sample_that_waited_in_a_queue_has_only_the_time_that_is_left():
    engine, due = CutShort(), Deadline.after(100)
    Solver(SHOP.answerer(SETTINGS), engine, SETTINGS).job(
        0, QUESTION, patient=False, due=due
    ).work()
    assert engine.deadline.at < due.at + 50


class HalfAnEmoji(Answerer):
    def answers(self, question, model):
        yield Answer("A mug \ud83d")


def test_an_answer_of_our_own_can_always_be_stored():
    [found] = Solver(HalfAnEmoji(), CutShort(), SETTINGS).solve_in_order([QUESTION], patient=False)
    assert found.output.encode().startswith(b"A mug")
