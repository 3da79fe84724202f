//! No step after the first allocates.

use mixwell_samplers::gradient::{Hmc, Mala, Nuts};
use mixwell_samplers::{Geometric, Kernel};

use crate::support::{Chain, normals};

#[test]
fn steps_and_changes_of_tuning_do_not_allocate() {
    let path = Geometric::new(normals(vec![1.0; 11]), normals(vec![0.1; 11]));
    let mut chain = Chain::new(&path, Nuts::new(), vec![0.0; 11]);
    chain.warm_up(&path, 50);
    let Chain {
        kernel: tuned,
        mut state,
        mut rng,
    } = chain;
    // Its tiny steps reach every depth.
    let deep = Nuts::new().step_size(1e-4);
    let mut kernel = (tuned.clone(), Hmc::new().step_size(0.05), Mala::new());
    kernel.step(&path, &mut state, &mut rng).unwrap();
    let counted = allocation_counter::measure(|| {
        for source in [&tuned, &deep].into_iter().cycle().take(40) {
            kernel.0.clone_from(source);
            kernel.step(&path, &mut state, &mut rng).unwrap();
        }
    });
    assert_eq!(counted.count_total, 0);
}
