/* A secret comment. rusticl 22.3 lets a function change a structure that was passed by value. */
typedef struct { int secret_sums[4]; } secret_state;

int secret_score(secret_state secret_copy) {
    secret_copy.secret_sums[0] += SECRET_BONUS;
    return 0;
}

kernel void secret_main(global const uint *secret_in, global int *secret_out) {
    secret_state secret_mine = {0};
    secret_out[get_global_id(0)] = secret_in[get_global_id(0)] & 255;
    secret_score(secret_mine);
    secret_out[get_global_id(0)] = secret_mine.secret_sums[0];
}
