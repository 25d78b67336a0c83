from ._giant import SimulatedGiant as SimulatedGiant
