"""The thresholds of the diagnosis, step by step.

Unless a source is named, each is our own choice, set on the simulated training records and then checked on the public
ones. Those down to "Inceptions" shape the networks' inputs, so changing one calls for `train waveform`. A level is the
amplitude of a set's largest phase, and a step is that of the recorder's converter.
"""

# Reading
LONGEST_NAME = 128  # characters, as IEEE C37.111-2013 allows a channel
CLIPPED_EDGES, CLIPPED_SHARE = 4, 0.8  # a wave ran into the converter's end if so many gaps' edges lie near it
STEP_SAMPLES = 500  # that are searched for a fraction

# Resampling
LONGEST_STEP = 1 / 190  # s: relays write as few as four samples a cycle
SHORTEST_CYCLES = 2.5  # one to compare with, and one window
PIECE_SECONDS = 60.0  # longer stretches are taken in overlapping pieces, which bounds memory
MOST_STRETCHES = 200
FAST_SHARE, FAST_STEP = 0.1, 1 / 700  # a record with this share of its steps so short, in s,
TREND_STEP = 1 / 350  # holds RMS values wherever they are longer than this
AVERAGED_FROM = 1.5  # samples to each of the grid's. With fewer, they are interpolated

# The power frequency
UNDECLARED_PENALTY = 1.2  # on the mismatch of the nominal frequency that the file does not declare
LOWEST_HZ = 30
HIGHEST_HZ = 80
OFF_NOMINAL_HZ = 2  # from which the spectrum's peak is tried,
OFF_NOMINAL_GAIN = 0.7  # and taken if it leaves only this share of the mismatch
STEADY_SIZE = 0.03  # a cycle votes on the drift if its size changes by less,
STEADY_SHARE = 0.8  # and this share of its energy is fundamental
LEAST_VOTES = 3
LEAST_DRIFT = 2e-4  # cycles a cycle
MOST_DRIFT = 0.1
MISDECLARED_HZ = 5  # half-way between 50 and 60

# Live and dead channels
QUIET = 0.1  # the quantile of a record's cycles that gives its quiet level
FEWEST_SAMPLES = 0.1  # of the record's, or the channel is dead
LIVE_TIME, LIVE_CYCLES = 0.03, (1, 6)  # the share of the cycles that must repeat, and the bounds on their number
LIVE_STEPS = 6  # the least amplitude
LIVE_OVER_MEAN = 0.3  # less ripple than this is an RMS trend
REPEAT_SIZE = 0.15  # a cycle repeats the last if its size changes by less,
REPEAT_PHASOR = 0.6  # and its phasor by less than this
LIVE_SHARE = 0.6  # of the energy that is fundamental
BURST_SHARE = 0.3  # the same, for a burst
BURST_RISE = 10  # over the quiet level
RESTLESS_STEPS = 20
RESTLESS_RISE = 8  # over the quiet level
TONE_SHARE = 0.02  # of the energy in one frequency bin,
TONE_BINS = 80  # beyond this many times a flat spectrum's

# Wiring slips
BALANCED = 0.2  # the most unbalance in a load
BALANCED_VOLTAGE = 0.03
OPPOSITE_ROTATION = -0.8  # the product of the currents' and the voltages' rotation
CARRYING_REPEAT = 0.15  # a cycle of load differs from its neighbour by less,
CARRYING_LEVEL = 0.003  # and is at least this share of the highest level
UNWIRED_LEVEL = 0.05  # of the other phases' load
UNWIRED_CYCLES = 25  # of that load, without voltages to confirm it

# Inceptions
LEAST_CHANGE = (0.12, 0.03)  # of the current's and of the voltage's level
MOST_EVENTS = 200
CHANGE_FLOOR = 0.01  # of the highest level,
CHANGE_STEPS = 4  # in steps,
CHANGE_OVER_QUIET = 3  # and over the record's quiet changes
SUDDEN = 2.5  # times the change just before
ONSET_SHARE = 0.1  # of the change, at its first sample
DEPARTURE_FLOOR = 0.02  # of the highest level
FADED = 0.35  # of the greatest departure from the state before
RISEN = 1.2  # a current that rose this much,
GONE = 0.2  # is over when this share is left
CREEP = 0.3  # of the level: growth that makes a state of its own
CREEP_FLOOR = 0.1  # of the highest level
CREEP_ONSET = 0.5  # of that growth
CREEP_WINDOW = 0.85

# Choosing channels
MOST_WINDINGS = 3  # more sets of live currents than that are other bays
COPY = 0.001  # of the peak: closer than two current transformers ever agree
SURGE_REACHED = 0.8  # of the highest level
SPARED = 0.3  # of the largest change, in a phase that the fault spares
TO_EARTH = 0.5  # of it, in the phases' sum
RISES = 1.5  # over the opening level
LEAST_SWING = 0.02  # of the other sets'
AS_DISTURBED_CURRENT = 0.6  # of the most disturbed set's
AS_DISTURBED_VOLTAGE = 0.4

# The classical phase selector
NEUTRAL_SHIFT = 0.15  # of the voltage, with at most this share of it in negative sequence
BY_CURRENT = 1.5  # the rise from which the currents select
SYMMETRICAL = 0.25  # negative over positive sequence
EARTHED_VOLTAGE = 0.03  # zero sequence
EARTHED_CURRENT = 0.04

# Stages, and what confirms them
UNCONFIRMED = 0.85  # the networks have only met simulations, so they get no more without a second opinion
SURGE = 3.0  # over the load
STEP_CURRENT = 1.3  # over the load
STEP_VOLTAGE = 0.05  # of the full voltage
RESEMBLES = 0.05
COLLAPSED = 0.1  # of the highest level
CALM_VOLTAGE = 0.9  # a dip begins below this (EN 50160)
CALM_RISE = 3
CALM_FLOOR = 0.01  # of the highest level
FAULT_DIP = 0.6  # what a three-phase fault leaves of the voltage; a motor's start leaves more
LEAST_DIP = 0.04
ANGLE_REFERENCE = 0.02  # of the largest phasor: a smaller one has no angle to measure from

# The class
SURE = 0.7  # the chance of a short circuit from which one is reported
DOUBTFUL = 0.35  # and from which "no fault" is withheld
SOME_DOUBT = 0.1  # and from which a surge that ends opens an alert,
FAINT_DOUBT = 0.02  # or this if it is over
BRIEF_SURGE = 0.3  # within so many seconds
NAMED = 0.5  # the probability that a class needs
STEADY_CYCLES = 15
LONGEST_FAULT = 3.0  # s, for the slowest backup protection
OVERLOAD = 2.0  # times the rated current: the most that IEEE C57.91 allows
HEAVIEST_LOAD = 5.0  # likewise. Behind the transformer's impedance, no starting motor draws as much
EVEN = 0.15  # the most by which the currents of a three-phase fault differ
SHIFTED_ZERO = 0.25  # of the positive sequence, when the neutral has moved,
SHIFTED_NEGATIVE = 0.1  # with no short circuit
EVEN_VOLTAGES = 0.1  # the most unbalance
UNCOVERED_SURGE = 3  # over the highest current in any window
UNCOVERED_DIP = 0.2  # in the last two cycles
LESSER_FAULT = 0.15  # of the heaviest stage's current
LOST_PHASE_SECONDS = 0.1  # longer than a breaker's poles differ
MISMATCH, SATURATED_MISMATCH = 0.03, 0.12  # of the phases' change, leaking into their zero sequence
SIGMAS, LEAST_EARTH_CURRENT = 5.0, 0.001  # times the noise, and of the level: what an earth current must add to that
PLAIN_JITTERS, PLAIN_EARTH_CURRENT = 4.0, 0.005  # the same for an alert, over its usual change from cycle to cycle
RESIDUAL_RISE = 8  # of a residual channel, over its quiet level
RESIDUAL_SHARE = 0.15  # of the phases
RESIDUAL_STEPS = 5  # times as many as another channel needs to be live
QUIET_RESIDUAL = 0.2  # the quantile of the cycles that gives the noise of the phases' sum

# Stress
SECONDARY_VOLTS = (40, 80)  # to earth, around the 58 to 69 V of a voltage transformer's output
SPELL_GAP = 0.02  # s
FAULT_RISE = 2  # over the load

# Placing
SAME_FAULT = 0.5  # of the heaviest stage's current
BALANCED_DIFFERENTIAL = 0.15  # the negative sequence's share of a three-phase differential current
FAULT_OFFSET = 0.15  # of the fundamental, after a cycle: what X/R of about 3 leaves. A load has under 1
HEAVY_RISE = 3.0  # of a current that passes through, over the load before it
ONE_TO_ONE = 0.1  # how near to 1 the ratio of a line's or a machine's two ends is
LOAD_RETURNS = (0.3, 2.0)  # the current at the record's end, over that before the fault
IN_SERVICE = 0.01  # the least load that can be told from an open breaker, as a share of the fault current
SHORTEST_FAULT = 0.035  # s. No breaker is faster, so a shorter fault went out by itself and can be anywhere

# Currents that cannot be true; each bound is well beyond what real plant reaches
MOST_AMPERES = 300e3  # symmetrical
MOST_LOAD = 4.0  # times the rated current, before a fault
MOST_THROUGH = 2.5  # times the current of a bolted fault at the terminals of a usual unit
VOLTAGE_MATCH = 0.25  # between a recorded voltage and a winding's rated one
RATIO_MATCH = 0.3  # between the currents' ratio and the nameplate's; tap changers reach about half of that

# Advice and wording
SATURATED = 0.15  # the share of a through-fault's current that is lost; ratio errors alone stay far below it
SPREAD = 0.8  # the confidence that a later stage needs to be mentioned
LEAST_THROUGH_FAULT = 1.5  # times the rated current; less is within what IEC 60076-7 allows
FIRST_CYCLE = 0.025  # s. Decaying DC offset passes for an inception as soon as a cycle can be compared
