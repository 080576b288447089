/* The peer of `ceed-bench operator`: a CeedOperator from libCEED's gallery, on the resource in its one argument.
 * src/operator/libceed.rs describes what it reads and answers. */

typedef struct {
  CeedOperator apply;
  CeedVector u, v;
} Case;

static void Destroy(Case *c) {
  CeedVectorDestroy(&c->u);
  CeedVectorDestroy(&c->v);
  CeedOperatorDestroy(&c->apply);
  *c = (Case){0};
}

static CeedElemRestriction ReadRestriction(Ceed ceed, CeedInt elements, CeedInt size, CeedInt components, CeedInt nodes) {
  CeedElemRestriction restriction;
  CeedElemRestrictionCreate(ceed, elements, size, components, nodes, (CeedSize)components * nodes, CEED_MEM_HOST,
                            CEED_OWN_POINTER, ReadArray(sizeof(CeedInt), (size_t)elements * size), &restriction);
  return restriction;
}

static CeedVector ReadVector(Ceed ceed, CeedSize length) {
  CeedVector vector;
  CeedVectorCreate(ceed, length, &vector);
  CeedVectorSetArray(vector, CEED_MEM_HOST, CEED_OWN_POINTER, ReadArray(sizeof(CeedScalar), length));
  return vector;
}

/* A tetrahedron's tables come from the input; a hexahedron's are libCEED's own. */
static CeedBasis MakeBasis(Ceed ceed, int is_simplex, CeedInt components, CeedInt size, CeedInt points, CeedQuadMode rule) {
  CeedBasis basis;
  if (!is_simplex) {
    CeedBasisCreateTensorH1Lagrange(ceed, 3, components, lround(cbrt(size)), lround(cbrt(points)), rule, &basis);
    return basis;
  }
  CeedScalar *tables = ReadArray(sizeof *tables, (4 * size + 1) * points), *places = calloc(3 * points, sizeof *places);
  CeedBasisCreateH1(ceed, CEED_TOPOLOGY_TET, components, size, points, tables, tables + size * points, places,
                    tables + 4 * size * points, &basis);
  free(tables);
  free(places);
  return basis;
}

/* Replaces the case, and gives the largest difference from the expected result, over that result's largest entry. */
static double Load(Ceed ceed, Case *c) {
  CeedInt *sizes = ReadArray(sizeof *sizes, 8);
  const CeedInt problem = sizes[0], elements = sizes[1], size = sizes[2], points = sizes[3], nodes = sizes[4];
  const CeedInt mesh_size = sizes[5], mesh_nodes = sizes[6], is_simplex = sizes[7];
  const int is_mass = problem <= 2, components = problem % 2 ? 1 : 3, kept = is_mass ? 1 : 6;
  const CeedQuadMode rule = problem >= 5 ? CEED_GAUSS_LOBATTO : CEED_GAUSS;
  const char *functions[2][2] = {{"Poisson3DApply", "Vector3Poisson3DApply"}, {"MassApply", "Vector3MassApply"}};
  const CeedSize length = (CeedSize)components * nodes;
  CeedElemRestriction at_points;
  CeedQFunction build, apply;
  CeedOperator setup;
  CeedVector data;

  free(sizes);
  Destroy(c);
  CeedElemRestriction restriction = ReadRestriction(ceed, elements, size, components, nodes);
  CeedElemRestriction mesh = ReadRestriction(ceed, elements, mesh_size, 3, mesh_nodes);
  CeedVector x = ReadVector(ceed, 3 * (CeedSize)mesh_nodes);
  c->u = ReadVector(ceed, length);
  CeedScalar *expected = ReadArray(sizeof *expected, length);

  CeedBasis basis = MakeBasis(ceed, is_simplex, components, size, points, rule);
  CeedBasis mesh_basis = MakeBasis(ceed, is_simplex, 3, mesh_size, points, rule);
  CeedElemRestrictionCreateStrided(ceed, elements, points, kept, (CeedSize)elements * points * kept, CEED_STRIDES_BACKEND, &at_points);
  CeedElemRestrictionCreateVector(at_points, &data, NULL);
  CeedQFunctionCreateInteriorByName(ceed, is_mass ? "Mass3DBuild" : "Poisson3DBuild", &build);
  CeedOperatorCreate(ceed, build, NULL, NULL, &setup);
  CeedOperatorSetField(setup, "dx", mesh, mesh_basis, CEED_VECTOR_ACTIVE);
  CeedOperatorSetField(setup, "weights", CEED_ELEMRESTRICTION_NONE, mesh_basis, CEED_VECTOR_NONE);
  CeedOperatorSetField(setup, "qdata", at_points, CEED_BASIS_NONE, CEED_VECTOR_ACTIVE);
  CeedOperatorApply(setup, x, data, CEED_REQUEST_IMMEDIATE);

  CeedQFunctionCreateInteriorByName(ceed, functions[is_mass][components == 3], &apply);
  CeedOperatorCreate(ceed, apply, NULL, NULL, &c->apply);
  CeedOperatorSetField(c->apply, is_mass ? "u" : "du", restriction, basis, CEED_VECTOR_ACTIVE);
  CeedOperatorSetField(c->apply, "qdata", at_points, CEED_BASIS_NONE, data);
  CeedOperatorSetField(c->apply, is_mass ? "v" : "dv", restriction, basis, CEED_VECTOR_ACTIVE);
  CeedVectorCreate(ceed, length, &c->v);
  CeedOperatorApply(c->apply, c->u, c->v, CEED_REQUEST_IMMEDIATE);

  const CeedScalar *v;
  double largest = 0, difference = 0;
  CeedVectorGetArrayRead(c->v, CEED_MEM_HOST, &v);
  for (CeedSize k = 0; k < length; k++) {
    if (!(fabs(v[k] - expected[k]) <= difference) && difference == difference) difference = fabs(v[k] - expected[k]);
    if (fabs(expected[k]) > largest) largest = fabs(expected[k]);
  }
  CeedVectorRestoreArrayRead(c->v, &v);

  free(expected);
  CeedOperatorDestroy(&setup);
  CeedQFunctionDestroy(&build);
  CeedQFunctionDestroy(&apply);
  CeedBasisDestroy(&basis);
  CeedBasisDestroy(&mesh_basis);
  CeedElemRestrictionDestroy(&restriction);
  CeedElemRestrictionDestroy(&mesh);
  CeedElemRestrictionDestroy(&at_points);
  CeedVectorDestroy(&x);
  CeedVectorDestroy(&data);
  return difference / largest;
}

static double Time(const Case *c, int calls) {
  const double start = Finish();
  for (int call = 0; call < calls; call++) CeedOperatorApply(c->apply, c->u, c->v, CEED_REQUEST_IMMEDIATE);
  return (Finish() - start) / calls;
}

int main(int argc, char **argv) {
  Ceed ceed = Open(argc, argv);
  Case c = {0};
  char operation[16];
  int calls;

  while (NextRequest(operation, &calls)) printf("%.17g\n", strcmp(operation, "Load") ? Time(&c, calls) : Load(ceed, &c));
  Destroy(&c);
  return CeedDestroy(&ceed);
}
