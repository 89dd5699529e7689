import pickle

import pytest

from detbench.hooks.helpers import deferred


def test_a_deferred_function_takes_its_arguments_and_survives_pickling():
    shorten = pickle.loads(pickle.dumps(deferred("textwrap:shorten")))
    assert shorten("one two three", width=8, placeholder="") == "one two"


def test_the_module_is_not_imported_before_the_call():
    function = deferred("no_such_module:function")
    with pytest.raises(ModuleNotFoundError):
        function()


def test_a_target_without_a_function_is_refused():
    with pytest.raises(ValueError, match="module:function"):
        deferred("textwrap.shorten")
