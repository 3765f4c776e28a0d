# @package _global_
labels: real
