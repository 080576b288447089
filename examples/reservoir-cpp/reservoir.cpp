// The linear solves of a reservoir simulator: BSR arrays and wells in, x out, for each Newton step.
//
// reservoir [RESOURCE]
#include <ceedrs.h>

#include <cstdio>
#include <memory>
#include <stdexcept>

#include "flood.hpp"

static void check(ceedrs_Status status) {
    if (status != CEEDRS_OK) throw std::runtime_error(ceedrs_last_error());
}

// Handles keep what they use alive, so they may be destroyed in any order.
struct Destroy {
    void operator()(ceedrs_Context *handle) const { ceedrs_context_destroy(handle); }
    void operator()(ceedrs_Vector *handle) const { ceedrs_vector_destroy(handle); }
    void operator()(ceedrs_Operator *handle) const { ceedrs_operator_destroy(handle); }
    void operator()(ceedrs_Preconditioner *handle) const { ceedrs_preconditioner_destroy(handle); }
    void operator()(ceedrs_Solver *handle) const { ceedrs_solver_destroy(handle); }
};

template <class T> using Handle = std::unique_ptr<T, Destroy>;

template <class T, class Create, class... Arguments> Handle<T> make(Create create, Arguments... arguments) {
    T *handle;
    check(create(arguments..., &handle));
    return Handle<T>(handle);
}

class LinearSolver {
    Handle<ceedrs_Operator> a;
    Handle<ceedrs_Preconditioner> cpr;
    Handle<ceedrs_Solver> solver;
    Handle<ceedrs_Vector> r, x, r_w, x_w;

  public:
    // Once: check the pattern, analyse it, and allocate.
    LinearSolver(const char *resource, const Flood &flood) {
        const auto context = make<ceedrs_Context>(ceedrs_context_create, resource);
        const ceedrs_Bsr pattern{2, Flood::cells, Flood::cells, flood.columns.size(), flood.row_offsets.data(),
                                 flood.columns.data()};
        const auto matrix = make<ceedrs_Operator>(ceedrs_matrix_create, context.get(), &pattern);
        a = make<ceedrs_Operator>(ceedrs_wells_create, matrix.get(), 2);

        const int32_t pressure = 0;
        ceedrs_Recipe recipe{};
        recipe.kind = "cpr";
        recipe.pressure_index = &pressure;
        cpr = make<ceedrs_Preconditioner>(ceedrs_preconditioner_create, a.get(), &recipe);
        solver = make<ceedrs_Solver>(ceedrs_solver_create, context.get(), "bicgstab");
        check(ceedrs_solver_set_criteria(solver.get(), 1e-4, 0, 200));

        const auto zeros = [&](size_t length) { return make<ceedrs_Vector>(ceedrs_vector_create, context.get(), length); };
        r = zeros(2 * Flood::cells), x = zeros(2 * Flood::cells);
        r_w = zeros(flood.wells.size()), x_w = zeros(flood.wells.size());
    }

    // Each Newton step: new values and wells. Returns the iterations.
    double solve(const Flood &flood, std::vector<double> &change, std::vector<double> &well_change) {
        std::vector<ceedrs_Well> wells;
        for (const Well &given : flood.wells) {
            ceedrs_Well &well = wells.emplace_back();
            well.dim = 1;
            well.b = {1, &given.cell, given.b.data(), nullptr};
            well.c = {1, &given.cell, given.c.data(), nullptr};
            well.d_count = 1;
            well.d_values = &given.d;
            well.pressure_controlled = given.holds_pressure;
        }
        check(ceedrs_operator_set_values(a.get(), flood.jacobian.data(), flood.jacobian.size()));
        check(ceedrs_wells_set(a.get(), wells.data(), wells.size()));
        check(ceedrs_preconditioner_refresh(cpr.get(), a.get()));

        // Solve (A − CᵀD⁻¹B) x = r − CᵀD⁻¹r_w for the cells, and then find the wells' unknowns.
        ceedrs_Report report;
        check(ceedrs_vector_set(r.get(), flood.residual.data(), flood.residual.size()));
        check(ceedrs_vector_set(r_w.get(), flood.well_residual.data(), flood.well_residual.size()));
        check(ceedrs_wells_reduce_rhs(a.get(), r_w.get(), r.get()));
        check(ceedrs_vector_fill(x.get(), 0));
        check(ceedrs_solver_solve(solver.get(), a.get(), cpr.get(), r.get(), x.get(), &report));
        check(ceedrs_wells_recover(a.get(), r_w.get(), x.get(), x_w.get()));
        check(ceedrs_vector_get(x.get(), change.data(), change.size()));
        check(ceedrs_vector_get(x_w.get(), well_change.data(), well_change.size()));
        return report.iterations;
    }
};

int main(int argc, char **argv) try {
    const int time_steps = 10;
    Flood flood;
    LinearSolver solver(argc > 1 ? argv[1] : "auto", flood);
    std::vector<double> change(flood.state.size()), well_change(flood.wells.size());
    for (int time = 1; time <= time_steps; time++) {
        int steps = 0;
        double iterations = 0;
        for (flood.old_state = flood.state; flood.assemble() > 1e-8; steps++) {
            if (steps == 30) throw std::runtime_error("Newton's method does not converge");
            iterations += solver.solve(flood, change, well_change);
            flood.subtract(change, well_change);
        }
        std::printf("time %2d: %2d Newton steps, %4.1f iterations, injector at %.2f\n", time, steps, iterations,
                    flood.wells[0].bhp);
    }
    std::printf("water: injected %.2f, gained %.2f\n", time_steps * Flood::rate, flood.water());
} catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
