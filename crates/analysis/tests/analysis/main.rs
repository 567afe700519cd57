mod coverage;
mod formulas;
mod gates;
mod script;
mod slopes;
