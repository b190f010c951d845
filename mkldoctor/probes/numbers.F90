! Compute with a link line's libraries, and say of each step whether the numbers were right. Macros choose the steps.
! numbers.c is the same in C, and says why each step is as it is.
program numbers
  use, intrinsic :: iso_c_binding
  implicit none
#ifdef WIDE_INTEGERS
  integer, parameter :: ik = c_int64_t
#else
  integer, parameter :: ik = kind(0)
#endif
  integer, parameter :: dp = c_double
  integer(ik) :: context

#ifdef STEP_OPENMP
  call say('openmp', 'started')
  call judge('openmp', openmp())
#endif
#ifdef STEP_PRODUCT
  call say('product', 'started')
  call judge('product', matrix_product())
#endif
#ifdef STEP_PIVOTS
  call say('pivots', 'started')
  call judge('pivots', pivots())
#endif
#ifdef STEP_COMPLEX
  call say('complex', 'started')
  call judge('complex', complex_dot())
#endif
#ifdef STEP_FFTW
  call say('fftw', 'started')
  call judge('fftw', fftw())
#endif
#ifdef STEP_FORTRAN95
  call say('fortran95', 'started')
  call judge('fortran95', fortran95())
#endif
#ifdef STEP_BLACS
  call say('mpi', 'started')
  call judge('mpi', mpi())
  call say('blacs', 'started')
  call judge('blacs', blacs())
#ifdef STEP_PDGEMM
  call say('pdgemm', 'started')
  call judge('pdgemm', distributed_product())
#endif
  call blacs_exit(0_ik)
#endif

contains

  subroutine say(name, state)
    character(*), intent(in) :: name, state
    write (6, '(/, 4a)') 'probe ', name, ' ', state
    flush (6)
  end subroutine

  subroutine judge(name, is_right)
    character(*), intent(in) :: name
    logical, intent(in) :: is_right
    call say(name, merge('right', 'wrong', is_right))
  end subroutine

#ifdef STEP_OPENMP
  logical function openmp()
    interface
      integer(c_int) function thread_number() bind(c, name='omp_get_thread_num')
        import :: c_int
      end function
    end interface
    integer :: firsts
    firsts = 0
    !$omp parallel num_threads(2) reduction(+:firsts)
    if (thread_number() == 0) firsts = firsts + 1
    !$omp end parallel
    openmp = firsts == 1
  end function
#endif

#ifdef STEP_PRODUCT
  logical function matrix_product()
    real(dp), allocatable :: a(:, :), b(:, :), c(:, :)
    integer(ik) :: n(2), i
    n = [300_ik, -1_ik]
    allocate (a(n(1), n(1)), b(n(1), n(1)), c(n(1), n(1)))
    do i = 1, n(1)
      a(i, :) = mod(i, 7_ik) + 1
      b(:, i) = mod(i, 5_ik) + 1
    end do
    call dgemm('N', 'N', n(1), n(1), n(1), 1.0_dp, a, n(1), b, n(1), 0.0_dp, c, n(1))
    matrix_product = all(abs(c - n(1) * a * b) < 1d-9)
  end function
#endif

#ifdef STEP_PIVOTS
  logical function pivots()
    real(dp) :: a(9), b(3)
    integer(ik) :: n(2), rows(6), info(2)
    a = [0, 4, 1, 2, 0, 3, 1, 1, 0]
    b = 7
    n = [3, 1]
    rows = -1
    info = -1
    call dgesv(n(1), n(2), a, n(1), rows, b, n(1), info(1))
    pivots = info(1) == 0 .and. all(rows(1:4) == [2, 3, 3, -1]) .and. all(abs(b - [1, 2, 3]) < 1d-9)
  end function
#endif

#ifdef STEP_COMPLEX
  logical function complex_dot()
    complex(dp) :: x(2), y(2), dot
#ifndef HIDDEN_RESULT
    complex(dp), external :: zdotc
#endif
    x = [(1, 2), (3, 0)]
    y = [(2, 0), (0, 1)]
    dot = 0
#ifdef HIDDEN_RESULT
    call zdotc(dot, 2_ik, x, 1_ik, y, 1_ik)
#else
    dot = zdotc(2_ik, x, 1_ik, y, 1_ik)
#endif
    complex_dot = abs(dot - (2, -1)) < 1d-9
  end function
#endif

#ifdef STEP_FFTW
  logical function fftw()
    integer(ik), parameter :: forward = -1, estimate = 64
    complex(dp) :: wave(4), bins(4)
    integer(c_int64_t) :: plan
    wave = [(1, 0), (0, 1), (-1, 0), (0, -1)]
    bins = 9
    call dfftw_plan_dft_1d(plan, 4_ik, wave, bins, forward, estimate)
    call dfftw_execute_dft(plan, wave, bins)
    fftw = all(abs(bins - [0, 4, 0, 0]) < 1d-9)
  end function
#endif

#ifdef STEP_FORTRAN95
  logical function fortran95()
    use lapack95, only: gesv
    real(dp) :: a(3, 3), b(3)
    a = reshape([0, 4, 1, 2, 0, 3, 1, 1, 0], [3, 3])
    b = 7
    call gesv(a, b)
    fortran95 = all(abs(b - [1, 2, 3]) < 1d-9)
  end function
#endif

#ifdef STEP_BLACS
  logical function mpi()
    interface
      integer(c_int) function start_mpi(count, arguments) bind(c, name='MPI_Init')
        import :: c_int, c_ptr
        type(c_ptr), value :: count, arguments
      end function
    end interface
    mpi = start_mpi(c_null_ptr, c_null_ptr) == 0
  end function

  logical function blacs()
    integer(ik) :: rank, ranks, grid(4)
    real(dp) :: total(1)
    total = 1
    grid = -1
    call blacs_pinfo(rank, ranks)
    call blacs_get(0_ik, 0_ik, context)
    call blacs_gridinit(context, 'R', 1_ik, ranks)
    call blacs_gridinfo(context, grid(1), grid(2), grid(3), grid(4))
    call dgsum2d(context, 'A', ' ', 1_ik, 1_ik, total, 1_ik, -1_ik, -1_ik)
    blacs = all(grid == [1_ik, ranks, 0_ik, rank]) .and. abs(total(1) - ranks) < 1d-9
  end function
#endif

#ifdef STEP_PDGEMM
  logical function distributed_product()
    integer(ik), parameter :: zero = 0, one = 1, two = 2
    integer(ik) :: layout(9), info
    real(dp) :: a(4), c(4)
    a = 3
    c = 0
    call blacs_barrier(context, 'A')
    call descinit(layout, two, two, one, one, zero, zero, context, two, info)
    call pdgemm('N', 'N', two, two, two, 1.0_dp, a, one, one, layout, a, one, one, layout, 0.0_dp, c, one, one, layout)
    distributed_product = info == 0 .and. all(abs(c(1:2) - 18) < 1d-9)
  end function
#endif
end program
