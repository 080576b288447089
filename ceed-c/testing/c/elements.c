// Restrictions, bases and gallery operators, on two elements of the line [0, 3] and on one square.
#include "check.h"

static const int32_t linear[] = {0, 1, 1, 2}, quadratic[] = {0, 1, 2, 2, 3, 4};

static ceedrs_Operator *restriction(ceedrs_Restriction description) {
    ceedrs_Operator *made;
    OK(ceedrs_restriction_create(context, &description, &made));
    return made;
}

static void restricts(ceedrs_Restriction description, const ceedrs_Vector *expected) {
    ceedrs_Operator *edges = restriction(description);
    ceedrs_Vector *e = zeros(4);
    OK(ceedrs_operator_apply(edges, VECTOR(1, 2, 3), e));
    OK(ceedrs_vector_axpby(-1, expected, 1, e));
    HOLDS(e, 0, 0, 0, 0);
    OK(ceedrs_operator_destroy(edges));
}

static void restrictions_gather_in_every_form(void) {
    const bool flips[] = {false, false, true, false};
    const int8_t curl[] = {0, 1, 1, 0, 1, 0, 0, 1, 0, -1, 1, 0};
    restricts((ceedrs_Restriction){2, 2, 1, 3, linear}, VECTOR(1, 2, 2, 3));
    restricts((ceedrs_Restriction){2, 2, 1, 3, .node_stride = 1, .element_stride = 1}, VECTOR(1, 2, 2, 3));
    restricts((ceedrs_Restriction){2, 2, 1, 3, linear, .flips = flips}, VECTOR(1, 2, -2, 3));
    restricts((ceedrs_Restriction){2, 2, 1, 3, linear, .curl_orientation = curl}, VECTOR(3, 2, 2, 1));

    double bits[2], *on_backend;
    memcpy(bits, linear, sizeof bits);
    OK(ceedrs_vector_data(vector_of(bits, 2), &on_backend));
    restricts((ceedrs_Restriction){2, 2, 1, 3, (const int32_t *)on_backend, true}, VECTOR(1, 2, 2, 3));
}

static void the_transpose_adds_or_overwrites(const ceedrs_Operator *edges) {
    ceedrs_Vector *e = VECTOR(1, 2, 3, 4), *l = VECTOR(10, 10, 10);
    OK(ceedrs_restriction_add_transposed(edges, e, l));
    HOLDS(l, 11, 15, 14);
    OK(ceedrs_operator_apply_transposed(edges, e, l));
    HOLDS(l, 1, 5, 4);
}

static void a_basis_is_tabulated_and_evaluated(const ceedrs_Operator *edges) {
    size_t nodes, points;
    double places[3], weights[3], values[6], gradients[6];
    OK(ceedrs_basis_sizes(&(ceedrs_Basis){"hexahedron", 2, 4}, &nodes, &points));
    CHECK(nodes == 27 && points == 64);
    const ceedrs_Basis simpson = {"line", 1, 3, .lobatto_points = true};
    OK(ceedrs_basis_tabulate(&simpson, places, weights, values, gradients));
    HOLDS(vector_of(places, 3), -1, 0, 1);
    HOLDS(vector_of(weights, 3), 1. / 3, 4. / 3, 1. / 3);
    HOLDS(vector_of(values, 6), 1, 0, 0.5, 0.5, 0, 1);
    HOLDS(vector_of(gradients, 6), -0.5, 0.5, -0.5, 0.5, -0.5, 0.5);

    ceedrs_Operator *value;
    ceedrs_Vector *at_points = zeros(6), *l = zeros(3);
    OK(ceedrs_basis_create(edges, &simpson, "value", &value));
    OK(ceedrs_operator_apply(value, VECTOR(0, 2, 8), at_points));
    HOLDS(at_points, 0, 1, 2, 2, 5, 8);
    OK(ceedrs_operator_apply_transposed(value, at_points, l));
    HOLDS(l, 0.5, 7, 10.5);
    OK(ceedrs_operator_destroy(value));
}

// -u'' = 2 with u(0) = 1 and u(3) = 4 has the solution 1 + 4x - x², which quadratic elements hold.
static void poisson_is_solved_with_and_without_a_matrix(const ceedrs_Operator *edges) {
    ceedrs_Operator *nodes = restriction((ceedrs_Restriction){2, 3, 1, 5, quadratic}), *mass, *a, *matrix;
    ceedrs_Gallery gallery = {"mass", {"line", 2}, nodes, 1, edges, VECTOR(0, 1, 3)};
    OK(ceedrs_gallery_create(&gallery, &mass));
    gallery.name = "poisson", gallery.fixed_count = 2, gallery.fixed = (int32_t[]){0, 4};
    OK(ceedrs_gallery_create(&gallery, &a));
    OK(ceedrs_operator_destroy(nodes));

    ceedrs_Vector *b = zeros(5), *u = zeros(5), *boundary = VECTOR(1, 0, 0, 0, 4);
    OK(ceedrs_gallery_diagonal(a, u));
    HOLDS(u, 1, 16. / 3, 3.5, 8. / 3, 1);
    OK(ceedrs_operator_apply(mass, VECTOR(2, 2, 2, 2, 2), b));
    OK(ceedrs_gallery_lift(a, boundary, b));
    OK(ceedrs_gallery_assemble(a, &matrix));
    const char *kinds[] = {"none", "jacobi", "block-jacobi", "chebyshev", "amg", "ilu0"};
    for (size_t k = 0; k < COUNT(kinds); k++) {
        solve("cg", strcmp(kinds[k], "ilu0") ? a : matrix, (ceedrs_Recipe){.kind = kinds[k]}, b, u);
        OK(ceedrs_gallery_impose(a, boundary, u));
        HOLDS(u, 1, 2.75, 4, 5, 4);
    }
    ceedrs_Preconditioner *m;
    FAILS(ceedrs_preconditioner_create(a, &(ceedrs_Recipe){.kind = "ilu0"}, &m), ARGUMENT, "assemble");
    OK(ceedrs_operator_destroy(mass));
    OK(ceedrs_operator_destroy(a));
    OK(ceedrs_operator_destroy(matrix));
}

// Stretching the unit square by u = (x, 0) takes uᵀAu = λ + 2μ.
static void elasticity_takes_its_parameters(void) {
    ceedrs_Operator *a, *square = restriction((ceedrs_Restriction){1, 4, 2, 8, (int32_t[]){0, 2, 4, 6}, false, 1});
    ceedrs_Gallery gallery = {"elasticity", {"quadrilateral", 1}, square, 1, square, VECTOR(0, 0, 1, 0, 0, 1, 1, 1),
                              .lambda = 3, .mu = 1};
    ceedrs_Vector *u = VECTOR(0, 0, 1, 0, 0, 0, 1, 0), *force = zeros(8);
    double energy;
    OK(ceedrs_gallery_create(&gallery, &a));
    OK(ceedrs_gallery_set_parameter(a, "mu", 5));
    OK(ceedrs_operator_apply(a, u, force));
    OK(ceedrs_vector_dot(u, force, &energy));
    CHECK(fabs(energy - 13) < 1e-12);
    FAILS(ceedrs_gallery_set_parameter(a, "nu", 5), ARGUMENT, "\"nu\"");
    OK(ceedrs_operator_destroy(a));
    gallery.basis.degree = 2;
    FAILS(ceedrs_gallery_create(&gallery, &a), ARGUMENT, "4 nodes, and its basis 9");
    OK(ceedrs_operator_destroy(square));
}

int main(void) {
    OK(ceedrs_context_create("auto", &context));
    ceedrs_Operator *edges = restriction((ceedrs_Restriction){2, 2, 1, 3, linear});
    restrictions_gather_in_every_form();
    the_transpose_adds_or_overwrites(edges);
    a_basis_is_tabulated_and_evaluated(edges);
    poisson_is_solved_with_and_without_a_matrix(edges);
    elasticity_takes_its_parameters();
    OK(ceedrs_operator_destroy(edges));
    return finish();
}
