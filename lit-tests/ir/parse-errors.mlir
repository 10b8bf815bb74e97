// RUN: gaia-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expected an op in generic form}}
%y = nn.relu %x

// -----

// expected-error @below {{expected a name after '%'}}
% = "a.b"() : () -> f32

// -----

// expected-error @below {{'%x' is not defined}}
"a.b"(%x) : (f32) -> ()

// -----

%x:2 = "a.b"() : () -> (f32, f32)
// expected-error @below {{'%x' is not defined}}
"a.b"(%x#2) : (f32) -> ()

// -----

"a.b"() ({ %x = "a.b"() : () -> f32 }) : () -> ()
// expected-error @below {{'%x' is not defined}}
"a.b"(%x) : (f32) -> ()

// -----

%x = "a.b"() : () -> f32
// expected-error @below {{'%x' is defined twice}}
%x = "a.b"() : () -> f32

// -----

// expected-error @below {{2 names for 1 results}}
%x, %y = "a.b"() : () -> f32

// -----

%x = "a.b"() : () -> f32
// expected-error @below {{the values have types (f32), but (i32) is stated}}
"a.b"(%x) : (i32) -> ()

// -----

// expected-error @below {{function results: the values have types (f32), but () is stated}}
func.func @f(%x: f32) { return %x : f32 }

// -----

// expected-error @below {{a region has only one block}}
"a.b"() ({ ^bb0: ^bb1: }) : () -> ()

// -----

// expected-error @below {{expected a name}}
func.func @() {}

// -----

// expected-error @below {{expected '->'}}
"a.b"() : () f32

// -----

// expected-error @below {{expected a number}}
"a.b"() : () -> () loc("file":x:1)

// -----

// expected-error @below {{expected ',' or ']'}}
#a = [1 2]

// -----

// expected-error @below {{undefined alias '#b'}}
#a = #b

// -----

// expected-error @below {{attribute 'k' is given twice}}
#a = {k = 1, k = 2}

// -----

// expected-error @below {{this string does not end}}
#a = "open

// -----

// expected-error @below {{this string has an unknown escape}}
#a = "\q"

// -----

// expected-error @below {{this string is not UTF-8}}
#a = "\FF"

// -----

// expected-error @below {{expected a type, found 'f16'}}
#a = tensor<4xf16>

// -----

// expected-error @below {{shapes must be static}}
#a = tensor<?x4xf32>

// -----

// expected-error @below {{exceeds the limit of 268435456 elements}}
#a = tensor<65536x65536xf32>

// -----

// expected-error @below {{'vector' cannot have 2 dimensions}}
#a = vector<2x4xf32>

// -----

// expected-error @below {{expected an integer, found '1.5'}}
#a = 1.5 : i32

// -----

// expected-error @below {{expected a float, found '1.2.3'}}
#a = 1.2.3

// -----

// expected-error @below {{a number cannot have type tensor<1xf32>}}
#a = 1.0 : tensor<1xf32>

// -----

// expected-error @below {{300 does not fit i8}}
#a = dense<[1, 300]> : tensor<2xi8>

// -----

// expected-error @below {{-1 does not fit ui8}}
#a = dense<-1> : tensor<2xui8>

// -----

// expected-error @below {{expected a tensor, found f32}}
#a = dense<1.0> : f32

// -----

// expected-error @below {{the elements have shape [2], but the type is tensor<3xf32>}}
#a = dense<[1.0, 2.0]> : tensor<3xf32>

// -----

// expected-error @below {{the rows of this constant differ in length}}
#a = dense<[[1.0], [2.0, 3.0]]> : tensor<2x2xf32>

// -----

// expected-error @below {{expected hexadecimal bytes}}
#a = dense<"1234"> : tensor<1xf32>

// -----

// expected-error @below {{tensor<2xf32> needs 8 bytes, found 4}}
#a = dense<"0x0000803F"> : tensor<2xf32>

// -----

// expected-error @below {{this constant was elided when it was printed}}
#a = dense_resource<__elided__> : tensor<2xf32>

// -----

// expected-error @below {{a product of two axes is not affine}}
#a = affine_map<(i, j) -> (i * j)>

// -----

// expected-error @below {{a map may only add and multiply}}
#a = affine_map<(i) -> (i floordiv 2)>

// -----

// expected-error @below {{expected an axis or an integer, found 'j'}}
#a = affine_map<(i) -> (j)>

// -----

// expected-error @below {{expected one sum in parentheses}}
#a = affine_map<(i) -> (())>

// -----

// expected-error @below {{two axes of this map have one name}}
#a = affine_map<(i, i) -> (i)>

// -----

// expected-error @+1 {{undefined alias '!v'}}
func.func @alias(%x: !v) {
  return
}
