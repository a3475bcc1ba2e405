//! What the recordings in `tests/nvcc` can't show of graphs: CUDA 12's signatures, and our own words.

use crate::Project;

/// Captures two host functions, one after the other, that print their letters.
const PRELUDE: &str = r#"
    int cudaStreamCreate(void **to), cudaStreamSynchronize(void *stream), cudaMalloc(void **to, size_t size);
    int cudaLaunchHostFunc(void *stream, int (*function)(const char *), const char *argument);
    int cudaStreamBeginCapture(void *stream, int mode), cudaStreamEndCapture(void *stream, void **graph);
    int cudaGraphInstantiate(void **to, void *graph, uint64_t flags), cudaGraphLaunch(void *executable, void *stream);

    void *stream, *graph;

    void begin(void) {
        CHECK(cudaStreamCreate(&stream));
        CHECK(cudaStreamBeginCapture(stream, 0));
        CHECK(cudaLaunchHostFunc(stream, puts, "a"));
        CHECK(cudaLaunchHostFunc(stream, puts, "b"));
    }
"#;

fn built(declarations: &str, body: &str) -> Project {
    let project = Project::new();
    let source = format!("{PRELUDE}\n{declarations}\nint main(void) {{ begin();\n{body}\n}}");
    project.build("main", &source, "-l:libcudart.so.12");
    project
}

#[test]
fn cuda_12s_functions_have_no_parameter_for_the_data_of_edges() {
    let declarations = "
        int cudaStreamGetCaptureInfo_v2(void *stream, int *status, uint64_t *id, void **graph, void ***last, size_t *count);
        int cudaGraphGetEdges(void *graph, void **from, void **to, size_t *count);
        int cudaGraphRemoveDependencies(void *graph, void **from, void **to, size_t count);
        int cudaGraphAddDependencies(void *graph, void **from, void **to, size_t count);";
    let body = r#"
        void **last, *from[2], *to[2], *executable;
        size_t count, edges = 2;
        int status;
        CHECK(cudaStreamGetCaptureInfo_v2(stream, &status, NULL, &graph, &last, &count));
        CHECK(cudaGraphGetEdges(graph, from, to, &edges));
        printf("%d %zu %zu %d\n", status, count, edges, to[0] == last[0]);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphRemoveDependencies(graph, from, to, 1));
        CHECK(cudaGraphAddDependencies(graph, to, from, 1));
        CHECK(cudaGraphInstantiate(&executable, graph, 0));
        CHECK(cudaGraphLaunch(executable, stream));
        CHECK(cudaStreamSynchronize(stream));"#;
    assert_eq!(built(declarations, body).run("exec ./main", 0).stdout, "1 1 1 1\nb\na\n");
}

#[test]
fn a_graph_is_drawn_with_its_children() {
    let declarations = "
        int cudaGraphAddChildGraphNode(void **to, void *graph, void **after, size_t count, void *child);
        int cudaGraphDebugDotPrint(void *graph, const char *path, unsigned flags);";
    let body = r#"
        void *node;
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphAddChildGraphNode(&node, graph, NULL, 0, graph));
        CHECK(cudaGraphDebugDotPrint(graph, "graph.dot", 0));"#;
    let project = built(declarations, body);
    project.run("exec ./main", 0);
    insta::assert_snapshot!(project.read("graph.dot"), @r#"
    digraph dot {
    graph_0 [shape=box, label="HOST"];
    graph_1 [shape=box, label="HOST"];
    graph_0 -> graph_1;
    graph_2 [shape=box, label="CHILD_GRAPH"];
    subgraph cluster_graph_2 { label="child of graph_2";
    graph_2_0 [shape=box, label="HOST"];
    graph_2_1 [shape=box, label="HOST"];
    graph_2_0 -> graph_2_1;
    }
    }
    "#);
}

#[test]
fn the_cause_of_an_invalidated_capture_is_told() {
    let body = r#"
        void *memory;
        cudaMalloc(&memory, 4);
        printf("%d", cudaStreamEndCapture(stream, &graph));"#;
    let finished = built("", body).run("exec ./main", 0);
    assert_eq!(finished.says("a stream capture was invalidated by an allocation").stdout, "901");
}
