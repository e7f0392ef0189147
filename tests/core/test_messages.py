import pickle

from tumordet.core.messages import Wording


class Example(Wording):
    FILE = "[{name}|a file] is empty"
    ALL = "of {count}[ in {folder}]: {causes:; }"


def test_private_passages_go_at_every_depth_and_users_text_is_never_wording():
    causes = (Example.FILE(name="[{Smith}|x]"), Example.FILE(name="Jones"))
    message = Example.ALL(count=2, folder="Smith", causes=causes)
    assert str(message) == "of 2 in Smith: [{Smith}|x] is empty; Jones is empty"
    assert str(message.anonymous()) == "of 2: a file is empty; a file is empty"
    assert b"Smith" not in pickle.dumps(message.anonymous().fields["causes"][0].fields)
    assert len({*causes, *message.anonymous().fields["causes"]}) == 3
