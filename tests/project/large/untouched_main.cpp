extern "C" void work(int leaks);

int main(int count, char** /*arguments*/) { work(count - 1); }
