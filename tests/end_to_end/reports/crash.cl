/* A secret comment. rusticl 22.3 aborts on a constant that points to another. */
constant int secret_table[] = {1, 2};
constant int *constant secret_row = secret_table;

int secret_twice(int secret_value) {
    return 2 * secret_value;
}

kernel void secret_main(global const uint *secret_in, global int *secret_out) {
    int secret_sum = secret_twice(secret_in[0] & 15);
    secret_out[get_global_id(0)] = secret_row[1];
    if (secret_sum > 4)
        secret_out[get_global_id(0)] += secret_sum;
}
