! A program as a user would write it, with default integers. It shares no code with the probe.
program app
  implicit none
  integer, parameter :: n = 400
  real(8), allocatable :: a(:, :), gram(:, :)
  real(8) :: squares = 0, system(4) = [1, 3, 2, 4], sides(2) = [5, 11]
  complex(8) :: x(2) = [(1, 1), (0, 2)]
  complex(8), external :: zdotu
  integer :: i, j, rows(2) = 0, info = -1

  if (BITS /= 0 .and. storage_size(i) /= BITS) error stop 'wrong width'
  allocate (a(n, n), gram(n, n))
  !$omp parallel do reduction(+:squares) private(i)
  do j = 1, n
    do i = 1, n
      a(i, j) = mod(i + n * j, 11) - 5
      squares = squares + a(i, j)**2
    end do
  end do
  call dgemm('T', 'N', n, n, n, 1d0, a, n, a, n, 0d0, gram, n)
  if (sum([(gram(i, i), i=1, n)]) /= squares) error stop 'wrong product'

  call dgesv(2, 1, system, 2, rows, sides, 2, info)
  if (info /= 0 .or. any(rows /= 2) .or. .not. all(abs(sides - [1, 2]) < 1d-9)) error stop 'wrong solution'
  if (zdotu(2, x, 1, x, 1) /= (-4, 2)) error stop 'wrong complex dot product'

#ifdef WITH_FFTW
  block
    include 'fftw3.f'
    real(8) :: signal(8) = 1
    complex(8) :: spectrum(5)
    integer(8) :: plan
    call dfftw_plan_dft_r2c_1d(plan, 8, signal, spectrum, FFTW_ESTIMATE)
    call dfftw_execute_dft_r2c(plan, signal, spectrum)
    if (.not. all(abs(spectrum - [8, 0, 0, 0, 0]) < 1d-9)) error stop 'wrong transform'
  end block
#endif
#ifdef WITH_SCALAPACK
  block
    integer :: rank, ranks, context, of_matrix(9), of_sides(9), pivots(4)
    integer(4) :: status
    real(8) :: column(2), right_side(2) = [5, 11]
    call mpi_init(status)
    call blacs_pinfo(rank, ranks)
    call blacs_get(0, 0, context)
    call blacs_gridinit(context, 'R', 1, ranks)
    column = [1, 3] + rank  ! each rank holds one column
    call descinit(of_matrix, 2, 2, 1, 1, 0, 0, context, 2, info)
    call descinit(of_sides, 2, 1, 1, 1, 0, 0, context, 2, info)
    call pdgesv(2, 1, column, 1, 1, of_matrix, pivots, right_side, 1, 1, of_sides, info)
    if (ranks /= 2 .or. info /= 0) error stop 'wrong ScaLAPACK'
    if (rank == 0 .and. .not. all(abs(right_side - [1, 2]) < 1d-9)) error stop 'wrong ScaLAPACK'
    call mpi_finalize(status)
  end block
#endif
  print '(a)', 'all right'
end program
