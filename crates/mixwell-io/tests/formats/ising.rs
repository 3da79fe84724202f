//! Lists of edges.

use mixwell_io::{Ising, Problem, Result, read_ising};

use crate::{file, message};

fn read(text: &str, problem: Option<Problem>) -> Result<Ising> {
    read_ising(file(text).1, problem)
}

#[track_caller]
fn assert_reads(text: &str, problem: Problem, couplings: &[(usize, usize, f64)], fields: &[f64]) {
    let model = read(text, None).unwrap();
    let found = (
        model.problem(),
        &model.couplings().collect::<Vec<_>>()[..],
        model.fields(),
    );
    assert_eq!(found, (problem, couplings, fields), "{text}");
}

#[test]
fn a_gset_file_is_max_cut_unless_told_otherwise() {
    for text in [
        "4 2 \n1 2 1\n3 2 -2\n",
        "4 2\n0 1 1\n2 1 -2",
        "A graph\n4,2\nu,v,w\n1,2,1\n3,2,-2\n",
    ] {
        assert_reads(
            text,
            Problem::MaxCut,
            &[(0, 1, -1.0), (1, 2, 2.0)],
            &[0.0; 4],
        );
        assert_eq!(
            read(text, Some(Problem::Ising)).unwrap().couplings().next(),
            Some((0, 1, 1.0))
        );
    }
    assert_reads(
        "3 2\n1 2\n2 3\n",
        Problem::MaxCut,
        &[(0, 1, -1.0), (1, 2, -1.0)],
        &[0.0; 3],
    );
}

#[test]
fn other_lists_are_ising() {
    for text in [
        "0 1 0.5\n1 1 2\n",
        "Weight,from,to\n0.5,0,1\n2,1,1\n",
        "2 2\n1 2 0.5\n2 2 2\n",
        "i;j;J\r\n1;2;0,5\r\n2;2;2\r\n",
        "# Two spins\n2\t1\t.5\n\n2\t2\t2",
    ] {
        assert_reads(text, Problem::Ising, &[(0, 1, 0.5)], &[0.0, 2.0]);
    }
    assert_reads(
        "1 2\n2 3\n3 1\n",
        Problem::Ising,
        &[(0, 1, 1.0), (0, 2, 1.0), (1, 2, 1.0)],
        &[0.0; 3],
    );
}

#[test]
fn a_file_may_declare_its_problem() {
    for text in [
        "c by qbsolv\np qubo 0 3 1 1\n1 1 -2\nc couplers\n1 2 4\n",
        "# vartype=BINARY\n1 1 -2\n1 2 4\n",
    ] {
        assert_reads(text, Problem::Qubo, &[(1, 2, -1.0)], &[0.0, 0.0, -1.0]);
        assert_eq!(
            message(read(text, Some(Problem::MaxCut))),
            "input: the file declares itself QUBO, and not max-cut"
        );
    }
    assert_reads(
        "# vartype=SPIN\n0 0 1\n0 1 2\n",
        Problem::Ising,
        &[(0, 1, -2.0)],
        &[-1.0, 0.0],
    );
}

#[test]
fn faults_are_placed() {
    for (text, start) in [
        (
            "3 3\n1 2 1\n2 3 1\n",
            "input, line 1: this row announces 3 edges, but 2 follow",
        ),
        ("3 2\n1 2 1\n2 4 1\n", "input, line 3: there is no vertex 4"),
        ("3 2\n0 2 1\n2 3 1\n", "input, line 3: there is no vertex 3"),
        (
            "1 2 1\n2 3 1\n3 4\n",
            "input, line 3: this row has a length of 2",
        ),
        (
            "1 2 1 1\n2 3 1 1\n",
            "input, line 1: this row has a length of 4",
        ),
        (
            "x 2 1\n2 3 1\n",
            "input, line 1, column 1: \"x\" is not a number",
        ),
        (
            "1 2 1\n2 3.5 1\n",
            "input, line 2, column 2: 3.5 cannot number vertices",
        ),
        (
            "1 2 1\n-2 3 1\n",
            "input, line 2, column 1: -2 cannot number vertices",
        ),
        (
            "1 2 1\n2 3 nan\n",
            "input, line 2, column 3: the weight NaN",
        ),
        (
            "99999999999 1\n1 2 1\n",
            "input, line 1, column 1: 99999999999 is over the limit",
        ),
        (
            "1 2 1\n2 1 1\n",
            "input: every edge is listed in both directions",
        ),
        (
            "i,j,J\n1,2,\n2,3,\n",
            "input, line 2: this row has a length of 2",
        ),
        ("no edges here\n", "input: there are no rows"),
    ] {
        let message = message(read(text, None));
        assert!(message.starts_with(start), "{text}: {message}");
    }
}
