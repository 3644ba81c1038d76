#pragma once

#include "buffer.hpp"
#include "kernels/product.hpp"

namespace pollenfast {

/// An owned matrix whose rows run on, in zeros, to a multiple of kPanel.
template <class T>
class PaddedMatrix {
 public:
  PaddedMatrix() = default;
  /// Zeros.
  explicit PaddedMatrix(Shape shape) : PaddedMatrix(uninitialised(shape)) {
    std::uninitialized_fill(data_.begin(), data_.end(), T{});
  }

  template <class U>
  static PaddedMatrix copy_of(MatrixView<U> source) {
    PaddedMatrix copy({source.rows, source.cols});
    for (std::size_t i = 0; i < source.rows; ++i) {
      for (std::size_t j = 0; j < source.cols; ++j) copy(i, j) = static_cast<T>(source(i, j));
    }
    return copy;
  }

  static PaddedMatrix uninitialised(Shape shape) {
    PaddedMatrix matrix;
    matrix.shape_ = shape;
    // An odd number of panels keeps a column's entries out of one another's cache sets.
    matrix.stride_ = padded(shape.cols) | kPanel;
    matrix.data_ = Buffer<T>(shape.rows * matrix.stride_);
    return matrix;
  }

  std::size_t rows() const { return shape_.rows; }
  std::size_t cols() const { return shape_.cols; }
  T* row(std::size_t i) const { return data_.data() + i * stride_; }
  T& operator()(std::size_t i, std::size_t j) const { return row(i)[j]; }
  MatrixView<T> view() const { return {data_.data(), rows(), cols(), stride_}; }
  MatrixView<T> padded_view() const { return {data_.data(), rows(), padded(cols()), stride_}; }

 private:
  Buffer<T> data_;
  Shape shape_;
  std::size_t stride_ = 0;
};

}  // namespace pollenfast
