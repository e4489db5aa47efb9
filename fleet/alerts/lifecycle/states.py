"""The life of an alert, after ISA-18.2, as one table."""

from enum import StrEnum


class State(StrEnum):
    UNACKNOWLEDGED = "unacknowledged"
    ACKNOWLEDGED = "acknowledged"
    CLEARED_UNACKNOWLEDGED = "cleared_unacknowledged"
    SHELVED = "shelved"
    SUPPRESSED = "suppressed"
    OUT_OF_SERVICE = "out_of_service"
    CLOSED = "closed"  # the standard's "normal"; an alert also starts here


class Event(StrEnum):
    RAISE = "raise"  # a warning begins, or comes back
    RAISE_EXPECTED = "raise_expected"  # the same, during maintenance or on a de-energised unit
    RAISE_CRITICAL = "raise_critical"  # a critical condition begins or comes back, or a warning becomes critical
    RENEW = "renew"  # at the same severity, there is news that an earlier answer cannot have covered
    CLEAR = "clear"
    CLEAR_UNANSWERED = "clear_unanswered"  # it was suppressed on its return, and the time before still waits
    DISMISS = "dismiss"  # there is nothing to respond to: it is history, it was withdrawn, or the unit is retired
    REINSTATE = "reinstate"  # it was acknowledged, and the data that then closed it have gone
    ACKNOWLEDGE = "acknowledge"
    SHELVE = "shelve"
    REMOVE = "remove"  # from service
    RELEASE = "release"  # shelving, suppression or removal ends, and the condition is still there
    RELEASE_CLEARED = "release_cleared"  # the same, and the condition has gone


WAITING = (State.UNACKNOWLEDGED, State.CLEARED_UNACKNOWLEDGED)
SHOWN = (*WAITING, State.ACKNOWLEDGED)
SET_ASIDE = (State.SHELVED, State.SUPPRESSED, State.OUT_OF_SERVICE)

_UNACK, _ACK, _CLEARED, _SHELVED, _SUPPRESSED, _OUT, _CLOSED = State

# For each event, the state it leads to from each state in which it can happen. A shelved or removed alert stays so
# when it clears, which is what quietens one that comes and goes. Nothing holds back RAISE_CRITICAL.
TRANSITIONS: dict[Event, dict[State, State]] = {
    Event.RAISE: {_CLOSED: _UNACK, _CLEARED: _UNACK, _SHELVED: _SHELVED, _OUT: _OUT},
    Event.RAISE_EXPECTED: {_CLOSED: _SUPPRESSED, _CLEARED: _SUPPRESSED, _SHELVED: _SHELVED, _OUT: _OUT},
    Event.RAISE_CRITICAL: dict.fromkeys(State, _UNACK),
    Event.RENEW: {_UNACK: _UNACK, _ACK: _UNACK, _SHELVED: _UNACK, _SUPPRESSED: _SUPPRESSED, _OUT: _UNACK},
    Event.CLEAR: {_UNACK: _CLEARED, _ACK: _CLOSED, _SHELVED: _SHELVED, _SUPPRESSED: _CLOSED, _OUT: _OUT},
    Event.CLEAR_UNANSWERED: {_SUPPRESSED: _CLEARED},
    Event.DISMISS: dict.fromkeys(State, _CLOSED),
    Event.REINSTATE: {_CLOSED: _ACK},
    Event.ACKNOWLEDGE: {_UNACK: _ACK, _CLEARED: _CLOSED},
    Event.SHELVE: dict.fromkeys((*SHOWN, _SHELVED), _SHELVED),
    Event.REMOVE: dict.fromkeys((*SHOWN, _SHELVED, _SUPPRESSED), _OUT),
    Event.RELEASE: dict.fromkeys(SET_ASIDE, _UNACK),
    Event.RELEASE_CLEARED: dict.fromkeys(SET_ASIDE, _CLOSED),
}

LABELS = {
    State.UNACKNOWLEDGED: "Unacknowledged",
    State.ACKNOWLEDGED: "Acknowledged",
    State.CLEARED_UNACKNOWLEDGED: "Cleared, unacknowledged",
    State.SHELVED: "Shelved",
    State.SUPPRESSED: "Suppressed",
    State.OUT_OF_SERVICE: "Out of service",
    State.CLOSED: "Closed",
}


def after(state: str, event: Event) -> State | None:
    """The next state, or None if the event cannot happen in this one."""
    return TRANSITIONS[event].get(State(state))
