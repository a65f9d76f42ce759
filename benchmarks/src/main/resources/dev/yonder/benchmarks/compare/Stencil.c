/* The twin of examples/Stencil.java. */
#include "twin.h"

static int side, first_column, columns, width;
static double *cells, *earlier;

static double wave(int row, int column, int step) {
    double angle = M_PI / (side + 1);
    double frequency = acos((cos(angle) + cos(2 * angle)) / 2);
    double height = sin(angle * row) * sin(2 * angle * (first_column + column));
    return rint(height * cos(frequency * step) * 0x1p30) / 0x1p30 + 0.0;
}

static void step(const double *halos) {
    double *now = cells, *next = earlier;
    for (int row = 1; row <= side; row++) {
        int left = row * width;
        now[left] = halos[row - 1];
        now[left + columns + 1] = halos[side + row - 1];
        for (int i = left + 1; i <= left + columns; i++) {
            next[i] = (now[i - 1] + now[i + 1] + now[i - width] + now[i + width]) * 0.5 - next[i];
        }
    }
    earlier = now;
    cells = next;
}

static void run(int steps) {
    int has_left = columns > 0 && first_column > 0, has_right = first_column + columns < side;
    int members[] = {has_left ? rank - 1 : rank + 1, rank + 1};
    MPI_Group world, neighbours;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, has_left + has_right, members, &neighbours);
    MPI_Datatype column;
    MPI_Type_vector(side, 1, width, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    size_t column_bytes = side * sizeof(double);
    double *halos;
    MPI_Win window = allocate_window(2 * column_bytes, &halos);
    for (int i = 0; i < steps; i++) {
        COMMUNICATE(
            MPI_Win_post(neighbours, 0, window);
            MPI_Win_start(neighbours, 0, window);
            if (has_left) MPI_Put(cells + width + 1, 1, column, rank - 1, column_bytes, side, MPI_DOUBLE, window);
            if (has_right) MPI_Put(cells + width + columns, 1, column, rank + 1, 0, side, MPI_DOUBLE, window);
            MPI_Win_complete(window);
            MPI_Win_wait(window));
        step(halos);
    }
    COMMUNICATE(MPI_Win_free(&window));
}

int main(int argc, char **argv) {
    int steps;
    join(argc, argv, &side, &steps);
    int columns_each = (side + ranks - 1) / ranks;
    first_column = least(side, rank * columns_each);
    columns = least(columns_each, side - first_column);
    width = columns + 2;
    cells = zeroed((side + 2) * width, sizeof(double));
    earlier = zeroed((side + 2) * width, sizeof(double));
    for (int row = 1; row <= side; row++) {
        for (int column = 1; column <= columns; column++) {
            cells[row * width + column] = wave(row, column, 0);
            earlier[row * width + column] = wave(row, column, -1);
        }
    }
    run(steps);
    uint64_t sum = 0;
    for (int row = 1; row <= side; row++) {
        for (int column = 1; column <= columns; column++) {
            double height = cells[row * width + column];
            require(fabs(height - wave(row, column, steps)) < 1e-5, "a cell has left the wave");
            sum += bits_of(height);
        }
    }
    return leave(sum_of_all(sum));
}
