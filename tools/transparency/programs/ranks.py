"""Each MPI rank multiplies matrices, and the first prints what all found."""

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
matrix = numpy.full((300, 300), world.rank + 1.0)
corners = world.gather(float((matrix @ matrix)[0, 0]))
if world.rank == 0:
    print(corners)
