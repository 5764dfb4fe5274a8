// Made by make_einsum_cases.py. Each case gives NumPy's result, and then the extents of the operands.
check<"ij,jk->ik">(*this, Naive({2, 2}, Listed{11, -7, 14, -3}), operand<2>(*this, {2, 3}), operand<2>(*this, {3, 2}));
check<"bij,bjk->bik">(*this, Naive({2, 2, 2}, Listed{11, -7, 14, -3, -9, 10, -7, 13}), operand<3>(*this, {2, 2, 3}),
                      operand<3>(*this, {2, 3, 2}));
check<"bi,bi->b">(*this, Naive({2}, Listed{14, 21}), operand<2>(*this, {2, 3}), operand<2>(*this, {2, 3}));
check<" i j , j k -> k i ">(*this, Naive({4, 2}, Listed{19, 24, 1, 7, -3, -3, 0, 1}), operand<2>(*this, {2, 3}),
                            operand<2>(*this, {3, 4}));
check<"ba,Cb">(*this, Naive({2, 3}, Listed{1, 6, 4, -1, -1, -1}), operand<2>(*this, {2, 3}), operand<2>(*this, {2, 2}));
check<"ii">(*this, Naive({}, Listed{5}), operand<2>(*this, {3, 3}));
check<"iji->ji">(*this, Naive({3, 2}, Listed{-2, -2, 1, 1, 4, 4}), operand<3>(*this, {2, 3, 2}));
check<"ijk->ki">(*this, Naive({2, 2}, Listed{3, 2, 4, 3}), operand<3>(*this, {2, 3, 2}));
check<"i,j">(*this, Naive({2, 3}, Listed{4, -6, -2, -6, 9, 3}), operand<1>(*this, {2}), operand<1>(*this, {3}));
check<"ij,ij->ij">(*this, Naive({2, 3}, Listed{4, 9, 1, 1, 16, 4}), operand<2>(*this, {2, 3}),
                   operand<2>(*this, {2, 3}));
check<",i->i">(*this, Naive({3}, Listed{4, -6, -2}), operand<0>(*this, {}), operand<1>(*this, {3}));
check<"iij,jkl->ik">(*this, Naive({2, 2}, Listed{20, -3, 11, 14}), operand<3>(*this, {2, 2, 3}),
                     operand<3>(*this, {3, 2, 2}));
check<"...ij,...jk->...ik">(*this, Naive({2, 3, 2, 1}, Listed{14, 16, 16, 21, -3, -2, -3, -1, -2, 3, 13, 14}),
                            operand<4>(*this, {2, 1, 2, 3}), operand<3>(*this, {3, 3, 1}));
check<"i...,i...">(*this, Naive({3}, Listed{1, 6, 4}), operand<2>(*this, {2, 3}), operand<1>(*this, {2}));
check<"a...a->...">(*this, Naive({3}, Listed{-4, 2, 8}), operand<3>(*this, {2, 3, 2}));
check<"ij,jk->ik">(*this, Naive({2, 2}, Listed{0, 0, 0, 0}), operand<2>(*this, {2, 0}), operand<2>(*this, {0, 2}));
check<"ij,jk,kl->il">(*this, Naive({2, 2}, Listed{-49, 50, -53, 57}), operand<2>(*this, {2, 3}),
                      operand<2>(*this, {3, 4}), operand<2>(*this, {4, 2}));
check<"ij,ik,il,i->jkl">(*this, Naive({2, 2, 2}, Listed{83, 5, 5, 55, 5, 55, 55, -49}), operand<2>(*this, {3, 2}),
                         operand<2>(*this, {3, 2}), operand<2>(*this, {3, 2}), operand<1>(*this, {3}));
