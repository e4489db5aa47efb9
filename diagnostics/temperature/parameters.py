"""The named constants of the temperature diagnosis, with its origin. Times are in hours and temperatures in K.

"Development data" means simulated units from seed 100,000, EDP's T06 to July 2017, its T01 to October 2017 and ETTh1 to
June 2017.
"""

# Feeds: from how historians and gateways send.
STALE = 1.0  # a temperature stands in for later ones at most this long
SLOWEST_LEARNED = 2.2  # a sensor that reports less often than two-hourly gets no baseline
ON_CHANGE = 0.1  # intervals skipped for each reading, in pauses that hid nothing, by a channel that is sent on change
LONGEST_QUIET = 24.0  # weather alone moves a measurement by more than a deadband in this time
FROZEN_LIVELY, FROZEN_QUIET = 1.0, 12.0  # live currents never repeat for long; whole degrees can, for most of a night
REPORTED_GAP = 3.0
SILENT_INPUT = 12.0  # ambient and load often come from other systems, which pause
EARLY, LATE = 0.1, 0.5  # of the fastest period: a scan is spread over less than the first, and late after the second

# Physics.
LAGS = (5 / 60, 20 / 60, 1.0, 3.0, 12.0)  # from a small winding to the core and oil of a large unit
FASTEST_WINDING = 1200.0  # K/h; with no cooling at all, copper at twice its rated current gains about 12 K a minute
FASTEST_OIL = 300.0  # K/h; the guide's quickest oil at three times its rated load
FRONT = 8.0  # at once, and 7 K more in an hour: further than a thunderstorm's cold front takes the air down
LOWEST_FAN_START, FANS_AT_REST = 55.0, 70.0  # °C; below the second, a thermostat may well have stopped them

# Learning.
LEARNING = 21 * 24.0  # three weekly cycles of load
INDEPENDENT = 24.0  # a baseline's errors this far apart count as separate evidence; development data
LOAD_PRIOR = 30.0  # how large a term of the baseline can be, at peak load: about half a rated rise
AIR_PRIOR, THERMOSTAT_PRIOR = 0.15, 0.5  # K/K beyond one for one; fans that nobody reports can undo half the weather
EXTRAPOLATION = 0.25  # by how much of a change in the rise a baseline can be out, under loads that are new to it
WANDER = 3.0  # how far sound sensors stray from each other over seasons, in EDP's farm
YOUNG = 48.0  # hours, until which the scatter is taken from the very rows that were fitted
STANDBY = 0.2  # a baseline that has met only this share of a load says nothing about it
NOVEL = 3.0  # beyond this widening of the tolerances, the baseline's expectation is not worth showing

# The price of each hypothesis, as a negative logarithm of its odds; development data.
FAULT = 8.0  # a fault, which therefore shows from four standard deviations
FURTHER_FAULT = 3.5  # each more that begins with it: faults share causes
STANDING_FAULT = 2.0  # one that is already open
IN_DOUBT = 1.0  # a sensor reading low, over another being hot: in doubt, heat is real
WHOLE_UNIT_WARM, WHOLE_UNIT_COOL = 4.0, 9.0  # all sensors leaving the baseline together
CONVINCED = 2.0  # summed over hours, before a finding is raised
LIFELESS = 14.0  # a run of equal readings
ODD = 2.0  # standard deviations; a sensor that is closer to the others than this is not an odd one

# The least scatter that is assumed. Whole-degree readings alone can part two sound sensors by 1 K.
NOISE = 0.65
LEARNING_NOISE = 1.6  # twice this at first: the baseline may not have seen the fans both run and stop
UNEVEN = 0.08  # the share of a common departure by which sensors differ; development data

# Sensor faults. The sizes are the least that the sensor paper injects.
SPIKE = 12.0
LONE_STEP = 4.7  # with no witness; development data
SETTLED = 0.5  # a jump that has stayed this long is no spike, and a sensor that is sound this long is mended
STUCK_MOVE = 2.2  # more than two notches of a whole-degree sensor
AIR_STEP = 7.0  # from which the unit is asked whether the air has really changed; T06's largest is 5 K
UNBALANCE = 0.25  # of one current against the others; a grid unit's stays under 0.1
LEFT = 0.45  # of a jump: with less of it left, it has fallen back
FINE = 0.4  # K; a sensor that resolves less than this always flickers
# A developing fault can hold a phase level while the others cool, though not for this long and this far.
PROOF_HOURS, PROOF_KELVIN = 3.0, 6.0
LEAP = 5.0  # K that a reading may be out by at once: from 0 before that is a dropout, and over the fastest heating
THERMOSTAT_SPREAD = 9.0  # K between the temperatures at which one thermostat is seen to act; development data
GRADUAL = 4.0  # K², by which the sensors go on parting after the first reading; a sensor's step has none
UNDONE = 0.7  # of an offset: this much of it taken back ends it

# Overheating.
COMMON_FLOOR, LEARNING_COMMON_FLOOR, NO_AMBIENT_FLOOR = 3.75, 8.0, 12.0  # excess that counts; development data
COMMON_SIGMAS = 1.75
COMMON_DOSE = 8.0  # K·h beyond that, for each K of the baseline's own scatter
THERMOSTAT_DOSE = 13.0  # instead, where a unit can stay all day just too cool for fans that nobody reports
CRITICAL_EXCESS = 30.0  # insulation then ages about thirty times as fast as it should
# The outer phases are mirror images. In EDP's farm they differ by up to 10 K in health and by 25 K with a fan broken.
# The middle phase is heated from both sides, and there stands up to 17 K above its neighbours in health.
OUTER_LIMIT, MIDDLE_LIMIT = 16.0, 25.0
RATING_FLOOR, RATING_SHARE = 20.0, 0.5  # the guide's own example is out by 11.5 K, and a rated rise may be a guess
SISTER_FLOOR, SISTER_SHARE = 15.0, 0.3
NORMAL_SHARE = 0.6  # of the limit: an excess below this is evidence of health
COMPARABLE = 0.85  # of the load at which the excess showed
CLEARS_AFTER = (6.0, 12.0)  # hours of such evidence: as long as the excess lasted, within these bounds

# Recovery.
# Standard deviations for 90 %, and a margin: readings in service stray further than simulated ones. Without it the
# band covered 84 % on EDP's T06 in June and July 2017, which is before the period that the evaluation tests on.
BAND = 1.645 * 1.15
WIDEST_BAND = 12.0  # K either side; an estimate that is less sure than this is not given
RIDGE = 1.0  # K²·h, against the baseline's priors: weak, since other sensors leave little scatter
SENSOR_RIDGE = 0.1**2  # K², as if the other sensors were this noisy
OPTIMISM = 25 * 24.0  # hours; a fit to this much misses later data by twice the variance that it misses its own
