"""The rules of ISA-18.2, checked over the whole table."""

import pytest

from fleet.alerts.lifecycle.states import SET_ASIDE, TRANSITIONS, WAITING, Event, State, after


@pytest.mark.parametrize("state", State)
def test_no_state_hides_a_critical_alert(state):
    assert after(state, Event.RAISE_CRITICAL) == State.UNACKNOWLEDGED


def test_an_alert_closes_once_it_has_both_cleared_and_been_acknowledged_in_either_order():
    raised = after(State.CLOSED, Event.RAISE)
    for first, second in [(Event.CLEAR, Event.ACKNOWLEDGE), (Event.ACKNOWLEDGE, Event.CLEAR)]:
        assert after(raised, first) != State.CLOSED
        assert after(after(raised, first), second) == State.CLOSED


@pytest.mark.parametrize("state", WAITING)
def test_only_a_person_or_a_withdrawal_ends_the_wait_for_acknowledgement(state):
    ending = {event for event in Event if after(state, event) not in (None, *WAITING)}
    deferring = {Event.RAISE_EXPECTED} if state == State.CLEARED_UNACKNOWLEDGED else set()
    assert ending == {Event.ACKNOWLEDGE, Event.SHELVE, Event.REMOVE, Event.DISMISS} | deferring


def test_maintenance_only_puts_off_the_wait():
    held = after(State.CLEARED_UNACKNOWLEDGED, Event.RAISE_EXPECTED)
    assert {after(held, Event.RELEASE), after(held, Event.CLEAR_UNANSWERED)} == set(WAITING)


@pytest.mark.parametrize("state", SET_ASIDE)
def test_an_alert_that_was_set_aside_comes_back_unacknowledged(state):
    assert after(state, Event.RELEASE) == State.UNACKNOWLEDGED
    assert after(state, Event.ACKNOWLEDGE) is None


def test_every_state_can_be_reached_and_every_event_has_its_row():
    reached = {State.CLOSED}
    for _ in State:
        reached |= {after(state, event) for state in reached for event in Event} - {None}
    assert reached == set(State)
    assert set(TRANSITIONS) == set(Event)
