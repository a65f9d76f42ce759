/* The twin of examples/ConjugateGradients.java. */
#include "twin.h"

static int side, first_row, rows, width, end;
static double *known, *solution, *residual, *direction, *product, *arrived;
static MPI_Win halos;

static void multiply(double *vector) {
    size_t row_bytes = width * sizeof(double);
    COMMUNICATE(
        if (rows > 0 && first_row > 0) MPI_Put(vector + width, width, MPI_DOUBLE, rank - 1, row_bytes, width, MPI_DOUBLE, halos);
        if (first_row + rows < side) MPI_Put(vector + rows * width, width, MPI_DOUBLE, rank + 1, 0, width, MPI_DOUBLE, halos);
        MPI_Win_fence(0, halos));
    memcpy(vector, arrived, row_bytes);
    memcpy(vector + end, arrived + width, row_bytes);
    for (int left = width; left < end; left += width) {
        for (int i = left + 1; i <= left + side; i++) {
            product[i] = 4 * vector[i] - (vector[i - 1] + vector[i + 1] + vector[i - width] + vector[i + width]);
        }
    }
}

static double dot(const double *one, const double *other) {
    double sum = 0;
    for (int i = width; i < end; i++) sum += one[i] * other[i];
    double own = sum, all;
    COMMUNICATE(MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    return all;
}

static void pose(int64_t system) {
    for (int row = 1; row <= rows; row++) {
        for (int column = 1; column <= side; column++) {
            known[row * width + column] = 1 + (system + INT64_C(37) * (first_row + row) * column) % 101;
        }
    }
    multiply(known);
    for (int i = width; i < end; i++) {
        solution[i] = 0;
        residual[i] = direction[i] = product[i];
    }
}

static void solve(void) {
    double squares = dot(residual, residual), enough = squares * 1e-24;
    while (squares > enough) {
        multiply(direction);
        double length = squares / dot(direction, product);
        for (int i = width; i < end; i++) {
            solution[i] += length * direction[i];
            residual[i] -= length * product[i];
        }
        double before = squares;
        squares = dot(residual, residual);
        double weight = squares / before;
        for (int i = width; i < end; i++) direction[i] = residual[i] + weight * direction[i];
    }
}

int main(int argc, char **argv) {
    int systems;
    join(argc, argv, &side, &systems);
    int rows_each = (side + ranks - 1) / ranks;
    first_row = least(side, rank * rows_each);
    rows = least(rows_each, side - first_row);
    width = side + 2;
    end = (rows + 1) * width;
    double **vectors[] = {&known, &solution, &residual, &direction, &product};
    for (int i = 0; i < 5; i++) *vectors[i] = zeroed(end + width, sizeof(double));
    halos = allocate_window(2 * width * sizeof(double), &arrived);
    COMMUNICATE(MPI_Win_fence(0, halos));
    uint64_t sum = 0;
    for (int system = 0; system < systems; system++) {
        pose(system);
        solve();
        for (int i = width; i < end; i++) {
            require(fabs(solution[i] - known[i]) < 1e-4, "a solution is wrong");
            sum += bits_of(solution[i]);
        }
    }
    COMMUNICATE(MPI_Win_free(&halos));
    return leave(sum_of_all(sum));
}
