!m = tensor<?x?xf32>
!floats = tensor<?xf32>
!integers = tensor<?xi32>
#row = affine_map<(i, j) -> (i)>

func.func @main(%x: !m, %counts: !integers) -> (tensor<?xindex>, !floats, !integers, tensor<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %lowest = arith.constant 0xFF800000 : f32
  %sixty = arith.constant 60 : i32
  %n = tensor.dim %x, %c0 : !m
  %first = tensor.splat %c0[%n] : tensor<?xindex>
  %least = tensor.splat %lowest[%n] : !floats
  %best:2 = linalg.generic
      {indexing_maps = [affine_map<(i, j) -> (i, j)>, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !m) outs(%first, %least : tensor<?xindex>, !floats) {
  ^argmax(%element: f32, %where: index, %most: f32):
    %j = linalg.index 1 : index
    %wins = arith.cmpf ogt, %element, %most : f32
    %new_where = arith.select %wins, %j, %where : index
    %new_most = arith.select %wins, %element, %most : f32
    linalg.yield %new_where, %new_most : index, f32
  } -> (tensor<?xindex>, !floats)
  %power = math.exp %best#1 : !floats

  %shifted = linalg.map ins(%counts : !integers) outs(%counts : !integers) (%count: i32, %unused: i32) {
    %share = arith.divsi %sixty, %count : i32
    %larger = arith.shli %share, %count : i32
    linalg.yield %larger : i32
  }
  %bits = arith.bitcast %x : !m to tensor<?x?xi32>
  return %best#0, %power, %shifted, %bits : tensor<?xindex>, !floats, !integers, tensor<?x?xi32>
}
