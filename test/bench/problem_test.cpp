#include "bench/contraction/problem.h"

#include <gtest/gtest.h>

namespace {

std::string complaintAbout(const std::string& formula, const std::string& extents) {
  try {
    return bench::Problem::parse(formula, extents).formula();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

TEST(BenchmarkProblem, AMalformedOneGetsAMessageThatNamesTheCause) {
  EXPECT_EQ(complaintAbout("ik,kj->ij", "i=2,j=3,k=4"), "ik,kj->ij");
  EXPECT_EQ(complaintAbout("ik,kj", "i=2,j=3,k=4"), "'ik,kj' is not of the form ik,kj->ij");
  EXPECT_EQ(complaintAbout("ik,kj->ij", "i=2,j=3"), "index 'k' has no extent");
  EXPECT_EQ(complaintAbout("ik,kj->ij", "i=2,j=3,k=0"), "extent 'k=0' is not a positive integer");
  EXPECT_EQ(complaintAbout("ik,kj->i", "i=2,j=3,k=4"), "index 'j' must be in at least two of the three tensors");
  EXPECT_EQ(complaintAbout("ii,ij->j", "i=2,j=3"), "index 'i' appears twice in one tensor");
}

}  // namespace
