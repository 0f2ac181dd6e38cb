; What the lowered code calls. $NAME is the index of one of the work-item's words.
; The functions that only call into Rust are made by `intrinsics.rs`.

declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define internal i64 @cl.word(ptr %state, i32 %index) alwaysinline nounwind {
  %at = getelementptr i64, ptr %state, i32 %index
  %word = load i64, ptr %at
  ret i64 %word
}

; One of three words, or %other for a dimension that no launch has.
define internal i64 @cl.dimension(ptr %state, i32 %first, i32 %dimension, i64 %other) alwaysinline nounwind {
  %second = add i32 %first, 1
  %third = add i32 %first, 2
  %x = call i64 @cl.word(ptr %state, i32 %first)
  %y = call i64 @cl.word(ptr %state, i32 %second)
  %z = call i64 @cl.word(ptr %state, i32 %third)
  %is_x = icmp eq i32 %dimension, 0
  %is_y = icmp eq i32 %dimension, 1
  %is_z = icmp eq i32 %dimension, 2
  %from_z = select i1 %is_z, i64 %z, i64 %other
  %from_y = select i1 %is_y, i64 %y, i64 %from_z
  %from_x = select i1 %is_x, i64 %x, i64 %from_y
  ret i64 %from_x
}

; The global id, less the global offset.
define internal i64 @cl.position(ptr %state, i32 %dimension) alwaysinline nounwind {
  %group = call i64 @cl.dimension(ptr %state, i32 $GROUP_ID, i32 %dimension, i64 0)
  %size = call i64 @cl.dimension(ptr %state, i32 $ENQUEUED_LOCAL_SIZE, i32 %dimension, i64 0)
  %local = call i64 @cl.dimension(ptr %state, i32 $LOCAL_ID, i32 %dimension, i64 0)
  %start = mul i64 %group, %size
  %position = add i64 %start, %local
  ret i64 %position
}

; A linear id, among the sizes that start at the word %sizes.
define internal i64 @cl.linear(ptr %state, i32 %sizes, i64 %x, i64 %y, i64 %z) alwaysinline nounwind {
  %width = call i64 @cl.dimension(ptr %state, i32 %sizes, i32 0, i64 0)
  %height = call i64 @cl.dimension(ptr %state, i32 %sizes, i32 1, i64 0)
  %slices = mul i64 %z, %height
  %row = add i64 %slices, %y
  %rows = mul i64 %row, %width
  %linear = add i64 %rows, %x
  ret i64 %linear
}

define internal i64 @cl.product(ptr %state, i32 %sizes) alwaysinline nounwind {
  %depth = call i64 @cl.dimension(ptr %state, i32 %sizes, i32 2, i64 0)
  %product = call i64 @cl.linear(ptr %state, i32 %sizes, i64 0, i64 0, i64 %depth)
  ret i64 %product
}

define internal i64 @cl.local_linear_id(ptr %state) alwaysinline nounwind {
  %x = call i64 @cl.dimension(ptr %state, i32 $LOCAL_ID, i32 0, i64 0)
  %y = call i64 @cl.dimension(ptr %state, i32 $LOCAL_ID, i32 1, i64 0)
  %z = call i64 @cl.dimension(ptr %state, i32 $LOCAL_ID, i32 2, i64 0)
  %linear = call i64 @cl.linear(ptr %state, i32 $LOCAL_SIZE, i64 %x, i64 %y, i64 %z)
  ret i64 %linear
}

; The work-item as Rust sees it. Its first field is the site.
define internal ptr @cl.item(ptr %state, i32 %site) alwaysinline nounwind {
  %at = getelementptr i64, ptr %state, i32 $ITEM
  %item = load ptr, ptr %at
  store i32 %site, ptr %item
  ret ptr %item
}

; The address at %offset in a variable on the stack, or that of its spare bytes if it is past %last.
define internal ptr @cl.bound(ptr %state, i32 %site, ptr %base, i64 %offset, i64 %last, i64 %spare, i32 %variable, i32 %shape, i32 %is_write) alwaysinline nounwind {
start:
  %is_good = icmp ule i64 %offset, %last
  br i1 %is_good, label %end, label %bad
bad:
  call void @cl.out_of_bounds(ptr %state, i32 %site, i32 %variable, i64 %offset, i32 %shape, i32 %is_write) cold
  %short = trunc i32 %shape to i16
  %size = zext i16 %short to i64
  %spare_at = getelementptr i8, ptr %base, i64 %spare
  call void @llvm.memset.p0.i64(ptr %spare_at, i8 0, i64 %size, i1 0)
  br label %end
end:
  %used = select i1 %is_good, i64 %offset, i64 %spare
  %at = getelementptr i8, ptr %base, i64 %used
  ret ptr %at
}

; Reports a read of a variable on the stack that still holds its garbage.
define internal void @cl.watch(ptr %state, i32 %site, ptr %at, i32 %variable) alwaysinline nounwind {
start:
  %loaded = load i32, ptr %at, align 1
  %value = freeze i32 %loaded
  %word = call i64 @cl.word(ptr %state, i32 $UNWRITTEN)
  %garbage = trunc i64 %word to i32
  %is_garbage = icmp eq i32 %value, %garbage
  br i1 %is_garbage, label %report, label %end
report:
  call void @cl.unwritten(ptr %state, i32 %site, i32 %variable) cold
  br label %end
end:
  ret void
}

define internal void @cl.observe_if(ptr %state, i32 %site, i1 %is_so, i32 %observation) alwaysinline nounwind {
start:
  br i1 %is_so, label %report, label %end
report:
  call void @cl.observe(ptr %state, i32 %site, i32 %observation) cold
  br label %end
end:
  ret void
}

define internal void @cl.clear(ptr %state, i32 %site, ptr %to, i64 %size) alwaysinline nounwind {
  call void @llvm.memset.p0.i64(ptr %to, i8 0, i64 %size, i1 0)
  ret void
}

define internal void @cl.fill_garbage(ptr %state, i32 %site, ptr %to, i64 %size) alwaysinline nounwind {
  %at = getelementptr i64, ptr %state, i32 $GARBAGE
  %garbage = load ptr, ptr %at
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %garbage, i64 %size, i1 0)
  ret void
}
