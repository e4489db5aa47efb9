"""The thresholds of the differential method.

Unless a source is named, each is our own choice, set on other simulated records than those that are scored.
Those above "The decision" shape the network's inputs, so changing one calls for `train differential`.
"""

# Episodes
LEAST_CHANGE = 0.05  # of a winding's level: a few shorted turns under full load
BEGUN = 0.04  # of the largest change in its first cycle and a half
LONGEST = 10  # cycles
OWN_COURSE = 7  # cycles. Until then, a later inception belongs to the episode,
DWARFS = 2.5  # unless it is this many times as large,
GROWS = 1.6  # or raises a winding's peak this much
CALM = 0.1  # the most distortion in an opening cycle
FLOWING = 12  # times the noise, for a peak that is current
RESIDUE = 5e-5  # of the largest winding's peak: less is no current, whatever the ratio
OPENS_LOW = 0.35  # of its peak. A record that opens with more may have opened in mid-event
EARLY_CHANGE = 0.15  # of that peak, within the first cycle and a quarter, calls for a lead-in
FAINT, STEADY_LOAD = 0.015, 0.2  # of that peak and of the load: what a load may stray by before the event,
LEAST_LEAD = 5  # for this many samples at least
MOST_EPISODES = 12
INPUT_OFFSET = 0.02  # of the peak, at most
LOAD_SHARE = 0.9  # of a cycle's energy that is balanced and fundamental in a load,
NOISE_SHARE = 0.3  # and at most in noise
MOST_ALIKE = 0.05  # the quantile of the changes from cycle to cycle that is taken for noise
CLEAR_OF_NOISE, OVER_NOISE = 4, 3  # standard deviations that prove a current, and that noise may explain
SWAPPED = -0.5  # the sum of the windings' rotations, each from -1 for A-C-B to 1

# Pairing. Errors are standard deviations, as shares of the load or of the event's current
RATIO_ERROR = 0.02  # of a protection-class current transformer at load
OWN_ERROR = RATIO_ERROR / 4  # of each further winding's load, which keeps their ratios finite
LEAKAGE = RATIO_ERROR / 2  # of zero sequence into the space vector
MAGNETISING = (0.0004, 0.003)  # least and most, of the event's current, which stands in for the unknown rating
MAGNETISING_OF_LOAD = 0.08  # between those, where two windings carry load
LOAD_DISTORTION = 0.06  # more is taken for inrush,
MOST_INRUSH = 0.1  # up to this error
FAINT_RIPPLE = 0.05  # counts even within the noise
THROUGH_ERROR = 0.04  # of a through-fault before saturation
LED_BY_LOAD = 0.2  # the same, so wide that the event only settles what the load leaves open
INFEED_ERROR = 0.7  # between the sizes of two infeeds to one fault
NAMEPLATE_ERROR = 0.07  # tap changers reach about 15 % either way
REVERSED = 2.0  # the cost in χ² of a shift of 150° to 210°, as a reversed polarity or a clock of 5 to 7 gives,
UNUSUAL_CLOCK = 9.0  # of one of 60° to 120° either way, which few units are built with,
OFF_NAMEPLATE = 5.0  # and of one that the vector group does not have
CIRCULATING = 60.0  # that of each load as large as the reference's
SHORT_WINDOWS = (4.5, 3.0, 1.5, 0.0, 0.0)  # that of relying on ⅛, ¼ or ½ of a cycle, the first or the cleanest
FITS = 12.0  # the χ² up to which the event may have passed through
FIRM = 8  # standard deviations of load that settle a pairing
UNBALANCED = 4.5  # and of load left over that refute one
STANDS_OUT = 8  # times the noise, for the reference,
TURNING = 0.05  # and the share of its change that is not zero sequence
NOT_TURNING = 1e-3  # the weight of a winding that fails those,
LEAST_LOAD = 0.003  # and the least load that its change is compared with, over its peak
DEAD = 0.03  # the current before an energising, over the event's
UNLIKE_A_LOAD = 10  # the weight, then, of the share of a winding's current that is not balanced and sinusoidal
STRONG = 0.4  # of the event's peak, in a cycle that may be the cleanest
FAINT_CYCLE, LEAST_ENERGY, LIGHT_LOAD = 0.05, 0.02, 0.1  # floors under a cycle's peak, its mean square and the load's
NO_LOAD = 1e-4  # of a winding's peak
PLAIN_LOAD = 15  # times the noise,
PLAIN_LOAD_SHARE = 0.03  # this share of the peak,
WIDEST_RATIO = 30  # or of the largest winding's over this,
PLAIN_LOAD_DISTORTION = 0.15  # and no more distorted than this

# Quantities
NOISE_FLOOR = 0.002  # of the event's current
ACTIVE = (0.04, 0.9)  # the least and the most of the largest restraint that a cycle needs to count,
ACTIVE_OVER_NOISE = 6  # and between those, this many times the noise
SHOWN_BY_RESTRAINT = 0.1  # its weight beside the operate current, in choosing the phase to plot
LEAST_NOISE = 1e-5  # of the event's current, where the load is tested. Simulated records may have none
FAINT_HARMONICS = 12  # times their noise: a floor under the load's harmonics
MOST_RISE = 100  # stands for a rise from nothing

# The decision. A hidden fault costs far more than a declined record
SURE = 0.75  # the chance that a cause needs,
SURE_WITH_PROOF = 0.3  # or only this if a physical test shows it too
RULED_OUT = 0.04  # the most that a fault inside may keep when another cause is named,
RULED_OUT_WITH_PROOF = 0.1  # or this with such a test,
RULED_OUT_BY_INRUSH = 0.01  # or this for inrush, whose pulses can hide a fault,
RULED_OUT_IF_MISPAIRED = 0.003  # or this if the pairing fails its crosscheck, as a magnetising current can make it do
NEVER_BALANCED, HARMONICS_STAY = 0.3, 0.2  # the shares of the current before the event that fail it
CERTAIN = 0.95  # the chance that a fault inside needs if it looks like inrush
WORTH_A_WARNING = 0.2
STAYS = 0.7  # the share of the first quarter cycle's change that stays inside. Saturation takes longer to begin
PASSES = 0.05  # the most that current transformers lose before they saturate, with the ratio fitted
CLEAN = 5.0  # differential current over distortion: more than any saturated core gives
LEAST_OPERATE = 0.08  # of the restraint
LEAST_HARMONICS = 0.1  # second or fifth, in a magnetising current. Relays block from 15 % (SEL-787 manual)
FAULT_RISE = 1.2  # the least that proves a fault inside
THROUGH_RISE = 2  # and one outside
UNBUILT_CLOCKS = (2, 4)  # and six more. IEC 60076-1 lists such groups, but two unrelated currents are far likelier
FEWEST_CYCLES = 0.15  # the share of an inrush's cycles that may lack the second harmonic
RESTS = 0.085  # the least swing over the greatest, in inrush
EVEN_PULSES = 0.3  # the most skew between a pulse's rise and its fall
