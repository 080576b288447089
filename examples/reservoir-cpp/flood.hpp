// The simulator's side, which knows nothing of ceed: water displaces oil in a square, between an injector
// and a producer in opposite corners. Finite volumes, upwinding and implicit time steps of length 1.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

// A well with one perforation. Its unknown is the bottom-hole pressure.
struct Well {
    int32_t cell;
    bool holds_pressure;
    double bhp = 0, d = 0;
    std::array<double, 2> b{}, c{};
};

// Each cell has the unknowns pressure and water saturation, and the equations of water and of oil.
struct Flood {
    static constexpr int32_t side = 40, cells = side * side;
    static constexpr double rate = 4, compressibility = 1e-3;

    std::vector<int32_t> row_offsets{0}, columns;
    std::vector<double> jacobian, residual, well_residual{0, 0};
    std::vector<double> state = std::vector<double>(2 * cells), old_state = state;
    std::array<Well, 2> wells{Well{0, false}, Well{cells - 1, true}};

    Flood() {
        for (int32_t i = 0; i < cells; i++) {
            for (int32_t j : {i - side, i - 1, i, i + 1, i + side}) {
                if (j >= 0 && j < cells && (j / side == i / side || j % side == i % side)) columns.push_back(j);
            }
            row_offsets.push_back(int32_t(columns.size()));
        }
    }

    // Fills the Jacobian and the residuals, and returns their largest entry.
    double assemble() {
        jacobian.assign(4 * columns.size(), 0);
        residual.assign(2 * cells, 0);
        for (int32_t i = 0; i < cells; i++) {
            for (int phase : {0, 1}) {
                const double density = 1 + compressibility * state[2 * i];
                residual[2 * i + phase] += mass(state, i, phase) - mass(old_state, i, phase);
                entry(i, phase, i, 0) += share(state, i, phase) * compressibility;
                entry(i, phase, i, 1) += phase ? -density : density;
                for (int32_t k = row_offsets[i]; k < row_offsets[i + 1]; k++) {
                    const int32_t j = columns[k];
                    entry(i, phase, j, 0) -= flow(i, phase, state[2 * j], state[2 * i] >= state[2 * j] ? i : j);
                }
            }
        }
        auto &[injector, producer] = wells;
        const double inflow = injector.bhp - state[2 * injector.cell];
        residual[2 * injector.cell] -= inflow;
        entry(injector.cell, 0, injector.cell, 0) += 1;
        injector.b = {-1, 0}, injector.c = {-1, 0}, injector.d = producer.d = 1;
        for (int phase : {0, 1}) producer.c[phase] = -flow(producer.cell, phase, producer.bhp, producer.cell);
        well_residual = {inflow - rate, producer.bhp};

        const auto larger = [](double most, double r) { return std::max(most, std::abs(r)); };
        return std::accumulate(residual.begin(), residual.end(), std::abs(inflow - rate), larger);
    }

    // Takes a Newton step, with each saturation's change limited.
    void subtract(const std::vector<double> &x, const std::vector<double> &x_w) {
        for (int32_t i = 0; i < cells; i++) {
            state[2 * i] -= x[2 * i];
            state[2 * i + 1] = std::clamp(state[2 * i + 1] - std::clamp(x[2 * i + 1], -0.2, 0.2), 0.0, 1.0);
        }
        for (size_t k = 0; k < wells.size(); k++) wells[k].bhp -= x_w[k];
    }

    double water() const {
        double sum = 0;
        for (int32_t i = 0; i < cells; i++) sum += mass(state, i, 0);
        return sum;
    }

  private:
    static double share(const std::vector<double> &u, int32_t i, int phase) {
        return phase ? 1 - u[2 * i + 1] : u[2 * i + 1];
    }

    static double mass(const std::vector<double> &u, int32_t i, int phase) {
        return share(u, i, phase) * (1 + compressibility * u[2 * i]);
    }

    double &entry(int32_t i, int equation, int32_t j, int unknown) {
        const auto block = std::find(columns.begin() + row_offsets[i], columns.end(), j) - columns.begin();
        return jacobian[4 * block + 2 * equation + unknown];
    }

    // Adds a phase's flow from cell i towards a pressure, and returns its mobility.
    double flow(int32_t i, int phase, double pressure, int32_t upwind) {
        const double s = share(state, upwind, phase), drop = state[2 * i] - pressure;
        residual[2 * i + phase] += s * s * drop;
        entry(i, phase, i, 0) += s * s;
        entry(i, phase, upwind, 1) += (phase ? -2 : 2) * s * drop;
        return s * s;
    }
};
