//! RBMs together with annealing: estimates against enumeration, and the recipe for training.

mod annealing;
mod training;
