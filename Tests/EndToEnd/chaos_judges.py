"""Judges what the workloads of chaos.py see. It knows nothing of the rig, or of the faults."""

import threading
from collections import Counter
from contextlib import contextmanager

REPEATED = "a counter repeated"
LOST = "an acknowledged write was lost"
HALF = "a credential is half installed"
HUNG = "a tap or a call hung"
IDLE = "too little work was done"
UNEXPECTED = "something unexpected happened"

# The least of each kind of work, for every hundred faults.
QUOTAS = {
    "card cryptograms": 300,
    "writes read back": 300,
    "Wallet presentments": 100,
    "payments approved by the issuer": 20,
    "credentials provisioned": 20,
    "credentials checked": 20,
    "credentials deleted": 10,
    "Wallet cards added": 2,
    "Wallet cards paid with": 2,
}
LEAST_TORN = 25


class Judges:
    def __init__(self):
        self.breaches = []
        self.work, self.torn = Counter(), Counter()
        self._counters, self._possible = {}, {}
        self._lock = threading.Lock()

    def breach(self, kind, detail):
        self.breaches.append((kind, detail))

    def did(self, work):
        with self._lock:
            self.work[work] += 1

    def tore(self, reason):
        with self._lock:
            self.torn[reason] += 1

    def saw_counter(self, card, counter):
        if counter <= self._counters.get(card, 0):
            self.breach(REPEATED, f"{card} gave {counter} after {self._counters.get(card, 0)}")
        self._counters[card] = counter

    @contextmanager
    def writing(self, place, value):
        """The write counts as acknowledged unless the block raises. If it does, the place may hold either value."""
        self._possible.setdefault(place, {None}).add(value)
        yield
        self._possible[place] = {value}

    def saw_value(self, place, value):
        """None stands for a place that is empty."""
        if value not in (possible := self._possible.get(place, {None})):
            self.breach(LOST, f"{place} holds {value}, and should hold one of {possible}")
            self._possible[place] = {value}

    def saw_set(self, name, members):
        """Each member is a place `(name, member)`, which holds True while it is in the set."""
        known = {place[1] for place in list(self._possible) if place[0] == name}
        for member in known | set(members):
            self.saw_value((name, member), True if member in members else None)
            if self._possible.get((name, member)) == {None}:
                del self._possible[name, member]

    def shortfall(self, faults):
        return {work: least for work, quota in QUOTAS.items() if self.work[work] < (least := quota * faults // 100)}

    def finish(self, faults):
        for work, least in self.shortfall(faults).items():
            self.breach(IDLE, f"{self.work[work]} {work}, and {faults} faults need {least}")
        if self.torn.total() < LEAST_TORN * faults // 100:
            self.breach(IDLE, f"{faults} faults cut short only {self.torn.total()} taps and calls")
