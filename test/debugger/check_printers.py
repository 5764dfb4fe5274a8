"""GDB runs this on debugged.cpp, after it has loaded the printers."""
import gdb

EXPECTED = {
    "matrix": "weft::Tensor of float [2, 3] = {{1, 2, 3}, {4, 5, 6}}",
    "reference": "weft::Tensor of float [2, 3] = {{1, 2, 3}, {4, 5, 6}}",
    "many": "weft::Tensor of int [2, 50] = {{0, 0, 0, 0, 0, 0, 0, 0, 0, ...}, ...}",
    "byRows": "weft::Tensor of int [2, 2] = {{1, 2}, {3, 4}}",
    "scalar": "weft::Tensor of double [] = 0.5",
    "empty": "weft::Tensor of float [2, 0] = {{}, {}}",
    "fixed": "weft::TensorFixedSize of int [2, 1] = {{7}, {8}}",
    "halves": "weft::Tensor of Eigen::half [2] = {1.5, -2}",
    "brains": "weft::Tensor of Eigen::bfloat16 [1] = {0.25}",
    "map": "weft::TensorMap of float [1, 2] = {{1, 4}}",
    "backwards": "weft::StridedMap of float [3] = {6, 5, 4}",
    "unreadable": "weft::TensorMap of float [3] at 0x0, which the host cannot read",
}

for command in "set print elements 10", "break stopHere", "run", "up":
    gdb.execute(command)
printed = {name: gdb.execute(f"print {name}", to_string=True).partition(" = ")[2].strip() for name in EXPECTED}
wrong = {name: text for name, text in printed.items() if text != EXPECTED[name]}
print(wrong or f"all {len(printed)} values are right")
